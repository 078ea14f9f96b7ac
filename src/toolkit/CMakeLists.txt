# matstack::toolkit. It uses the library's internals, and the Python package leaves it out.

add_library(matstack_toolkit STATIC
  elementwise.cpp engines.cpp indexing.cpp joining.cpp layout.cpp making.cpp printing.cpp random.cpp
  reductions.cpp request.cpp scans.cpp views.cpp
  cpu/blocks.cpp cpu/map.cpp cpu/reduce.cpp cpu/scan.cpp cpu/sort.cpp
  collective/all_reduce.cpp convolution/by_products.cpp convolution/convolution.cpp
  tiled/matrix.cpp tiled/products.cpp tiled/tiling.cpp tiled/values.cpp)
add_library(matstack::toolkit ALIAS matstack_toolkit)
set_target_properties(matstack_toolkit PROPERTIES EXPORT_NAME toolkit)
target_link_libraries(matstack_toolkit PUBLIC matstack)
target_include_directories(matstack_toolkit PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(matstack_toolkit PRIVATE MATSTACK_WITH_CUDA=$<BOOL:${MATSTACK_WITH_CUDA}>)
target_compile_options(matstack_toolkit PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -fno-math-errno -fno-trapping-math>
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fvect-cost-model=dynamic>
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --extended-lambda --expt-relaxed-constexpr>)
if(MATSTACK_WITH_CUDA)
  target_sources(matstack_toolkit PRIVATE cuda/map.cu cuda/reduce.cu cuda/scan.cu cuda/sort.cu
                                          collective/nccl.cpp convolution/by_cudnn.cpp)
  target_link_libraries(matstack_toolkit PRIVATE CUDA::cudart_static)
endif()

include(sparse/sources.cmake)
include(files/sources.cmake)
