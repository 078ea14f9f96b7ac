find_package(benchmark REQUIRED)
find_package(Eigen3 3.4 REQUIRED)
find_package(LAPACK REQUIRED)
find_path(MKL_INCLUDE_DIR mkl_compact.h HINTS ENV MKLROOT PATH_SUFFIXES include mkl)
find_library(MKL_LIBRARY mkl_rt HINTS ENV MKLROOT PATH_SUFFIXES lib)

add_executable(matstack_bench lapack.cpp main.cpp matstack.cpp suite.cpp)
target_link_libraries(matstack_bench PRIVATE matstack::matstack benchmark::benchmark LAPACK::LAPACK)

foreach(element float double std::complex<float> std::complex<double>)
  string(MAKE_C_IDENTIFIER "bench_eigen_${element}" target)
  add_library(${target} OBJECT eigen.cpp)
  target_compile_definitions(${target} PRIVATE "BENCH_ELEMENT=${element}")
  target_compile_options(${target} PRIVATE -march=native)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_link_libraries(matstack_bench PRIVATE ${target})
endforeach()

if(MKL_INCLUDE_DIR AND MKL_LIBRARY)
  target_sources(matstack_bench PRIVATE mkl_compact.cpp)
  target_include_directories(matstack_bench SYSTEM PRIVATE ${MKL_INCLUDE_DIR})
  target_link_libraries(matstack_bench PRIVATE ${MKL_LIBRARY})
  target_compile_definitions(matstack_bench PRIVATE BENCH_WITH_MKL=true)
else()
  message(STATUS "matstack: MKL was not found, so the benchmarks leave it out")
  target_compile_definitions(matstack_bench PRIVATE BENCH_WITH_MKL=false)
endif()

add_executable(toolkit_bench toolkit.cpp)
target_link_libraries(toolkit_bench PRIVATE matstack::toolkit
                                            $<$<BOOL:${MATSTACK_WITH_CUDA}>:CUDA::cudart_static>)
target_compile_definitions(toolkit_bench PRIVATE BENCH_WITH_CUDA=$<BOOL:${MATSTACK_WITH_CUDA}>)

add_executable(toolkit_convolution_bench toolkit_convolution.cpp)
target_link_libraries(toolkit_convolution_bench PRIVATE matstack::toolkit)

# Eigen's sparse products get their threads from OpenMP.
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(toolkit_sparse_bench toolkit_sparse.cpp)
target_compile_options(toolkit_sparse_bench PRIVATE -march=native)
target_link_libraries(toolkit_sparse_bench PRIVATE matstack::toolkit Eigen3::Eigen OpenMP::OpenMP_CXX)
