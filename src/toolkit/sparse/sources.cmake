# Sparse matrices. Paths are relative to src/toolkit/.

target_sources(matstack_toolkit PRIVATE
  sparse/conversions.cpp sparse/matrix.cpp sparse/plain_array.cpp sparse/sort_entries.cpp
  sparse/sparse_call.cpp)

if(MATSTACK_WITH_CUDA)
  target_sources(matstack_toolkit PRIVATE sparse/for_each_row.cu)
endif()
