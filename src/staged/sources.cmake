# The route for large matrices. Paths are relative to src/.

target_sources(matstack_core PRIVATE
  staged/stage.cpp
  cpu/large/blas_threads.cpp cpu/large/factorisations.cpp cpu/large/products.cpp
  cpu/large/routine.cpp cpu/large/run.cpp cpu/large/spectra.cpp cpu/large/stage.cpp
  cpu/large/workspace.cpp)

if(MATSTACK_WITH_CUDA)
  target_sources(matstack_core PRIVATE
    cuda/large/eigenvalues.cpp cuda/large/factorisations.cpp cuda/large/guards.cpp
    cuda/large/handles.cpp cuda/large/householder.cu cuda/large/library.cpp
    cuda/large/open_library.cpp cuda/large/products.cpp cuda/large/run.cu
    cuda/large/singular_values.cpp cuda/large/workspace.cu cuda/large/workspace_overflow.cpp)
  set_property(SOURCE cuda/large/open_library.cpp APPEND PROPERTY COMPILE_DEFINITIONS
    MATSTACK_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
endif()
