# Sparse matrices. Paths are relative to src/toolkit/.

target_sources(matstack_toolkit PRIVATE
  sparse/conversions.cpp sparse/cpu_product.cpp sparse/cpu_sampled_product.cpp sparse/entries.cpp
  sparse/matrix.cpp sparse/panel_kernels.cpp sparse/plain_array.cpp sparse/products.cpp
  sparse/sparse_request.cpp sparse/values.cpp)
set_property(SOURCE sparse/panel_kernels.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)

if(MATSTACK_WITH_CUDA)
  target_sources(matstack_toolkit PRIVATE sparse/cusparse_library.cpp sparse/for_each_row.cu
                                          sparse/gpu_products.cpp)
endif()
