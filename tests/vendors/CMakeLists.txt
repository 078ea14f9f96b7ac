# How matstack gets on with other LAPACKs and other CUDA installations than the build's own.

include(${PROJECT_SOURCE_DIR}/cmake/GetGoogleTest.cmake)
set(sources ${PROJECT_SOURCE_DIR}/src)

function(matstack_add_vendor_test name)
  add_executable(${name}_test ${ARGN})
  target_include_directories(${name}_test PRIVATE . ../cpp ${sources} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name}_test PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
  target_compile_options(${name}_test PRIVATE -Wall -Wextra -Og)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

add_library(vendor_judges OBJECT
  judges.cpp ../cpp/support/fixture.cpp ../cpp/support/matrices.cpp ../cpp/support/matrices_as_tensors.cpp)
target_include_directories(vendor_judges PRIVATE ../cpp)
target_link_libraries(vendor_judges PUBLIC matstack::matstack GTest::gtest)
target_compile_options(vendor_judges PRIVATE -Wall -Wextra -O1)

matstack_add_vendor_test(lapack lapack_test.cpp)
target_link_libraries(lapack_test PRIVATE vendor_judges)
set_tests_properties(lapack PROPERTIES ENVIRONMENT MATSTACK_CPU_ROUTE=lapack)

find_library(MATSTACK_ILP64_LAPACK openblas64)
if(MATSTACK_ILP64_LAPACK)
  # It has a provider of its own, since the library's may have been built for prefixed names. A
  # width that is declared, and wrongly, must do no harm.
  matstack_add_vendor_test(lapack_ilp64 lapack_test.cpp ${sources}/cpu/linked_lapack.cpp)
  target_link_libraries(lapack_ilp64_test PRIVATE ${MATSTACK_ILP64_LAPACK} vendor_judges)
  target_compile_definitions(lapack_ilp64_test PRIVATE EXPECT_ILP64 MATSTACK_LAPACK_INTEGER_BYTES=4)
  set_tests_properties(lapack_ilp64 PROPERTIES ENVIRONMENT MATSTACK_CPU_ROUTE=lapack)
endif()

matstack_add_vendor_test(absent_gpu absent_gpu_test.cpp)
target_link_libraries(absent_gpu_test PRIVATE matstack::matstack)
target_compile_definitions(absent_gpu_test PRIVATE WHY_NO_CUDA="${MATSTACK_WHY_NO_CUDA}")
set_tests_properties(absent_gpu PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)

if(MATSTACK_WITH_CUDA)
  matstack_add_vendor_test(cusolver_cuda cusolver_test.cpp)
  target_link_libraries(cusolver_cuda_test PRIVATE vendor_judges CUDA::cudart_static)
  target_link_options(cusolver_cuda_test PRIVATE LINKER:--wrap=dlsym)
endif()

# These need CUDA's headers, and neither its libraries nor a GPU.
find_package(CUDAToolkit ${matstack_oldest_cuda} QUIET)
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cusolver)
  return()
endif()

add_library(mock_driver SHARED mock_driver.cpp)
target_include_directories(mock_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(mock_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY driver)

# An old cuSOLVER that only pip has installed, beside a module. No system has its version.
set(packages ${CMAKE_CURRENT_BINARY_DIR}/site-packages)
if(CUDAToolkit_VERSION_MAJOR EQUAL 12)
  set(wheel cusolver)
else()
  set(wheel cu${CUDAToolkit_VERSION_MAJOR})
endif()
add_library(mock_solver SHARED mock_solver.cpp)
set_target_properties(mock_solver PROPERTIES
  OUTPUT_NAME cusolver SOVERSION 999 LIBRARY_OUTPUT_DIRECTORY ${packages}/nvidia/${wheel}/lib)
add_library(mock_module MODULE mock_solver.cpp)
set_target_properties(mock_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${packages}/some_package)

set(host_code device_scope memory runtime cusolver/open_library cusolver/workspace_overflow)
list(TRANSFORM host_code REPLACE ".+" "${sources}/cuda/\\0.cpp")
matstack_add_vendor_test(mock_gpu mock_gpu_test.cpp ${host_code})
target_link_libraries(mock_gpu_test PRIVATE mock_driver)
target_compile_definitions(mock_gpu_test PRIVATE
  MATSTACK_WITH_CUDA=1 MATSTACK_CUDA_LIBRARY_DIR="${CMAKE_CURRENT_BINARY_DIR}/no_toolkit"
  MOCK_MODULE="$<TARGET_FILE:mock_module>")
add_dependencies(mock_gpu_test mock_solver mock_module)
# On a machine with a GPU, the real driver may be on this path, which is searched first.
set_tests_properties(mock_gpu PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_driver>)
