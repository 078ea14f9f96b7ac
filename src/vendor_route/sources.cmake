# The route for large matrices. Paths are relative to src/.

target_sources(matstack_core PRIVATE
  vendor_route/chunk.cpp
  cpu/lapack/blas_threads.cpp cpu/lapack/factorisations.cpp cpu/lapack/products.cpp
  cpu/lapack/routine.cpp cpu/lapack/run.cpp cpu/lapack/spectra.cpp cpu/lapack/vendor.cpp
  cpu/lapack/tile_routines.cpp cpu/lapack/tiles.cpp cpu/lapack/workspace.cpp)
# Its longest loops are LAPACK's, so -O3 would add only build time.
set_property(SOURCE cpu/lapack/tiles.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# For the generated vendor_route/families.h.
set_property(SOURCE cpu/lapack/run.cpp cuda/cusolver/run.cu APPEND PROPERTY INCLUDE_DIRECTORIES
  ${CMAKE_CURRENT_BINARY_DIR})

if(MATSTACK_WITH_CUDA)
  target_sources(matstack_core PRIVATE
    cuda/cusolver/eigenvalues.cpp cuda/cusolver/factorisations.cpp cuda/cusolver/guards.cpp
    cuda/cusolver/handles.cpp cuda/cusolver/householder.cu cuda/cusolver/library.cpp
    cuda/cusolver/open_library.cpp cuda/cusolver/orthogonality.cu cuda/cusolver/products.cpp
    cuda/cusolver/run.cu cuda/cusolver/singular_values.cpp
    cuda/cusolver/workspace.cu cuda/cusolver/workspace_overflow.cpp)
  # A wheel is used on other machines than the one that has this toolkit.
  if(NOT MATSTACK_WHEEL)
    set_property(SOURCE cuda/cusolver/open_library.cpp APPEND PROPERTY COMPILE_DEFINITIONS
      MATSTACK_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  endif()
endif()
