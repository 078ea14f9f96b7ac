# Decides whether to build the CUDA back end, and sets MATSTACK_WITH_CUDA.

set(MATSTACK_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF or AUTO")
# The environment wins, because it is the one setting that passes through pip unchanged.
if(NOT "$ENV{MATSTACK_CUDA}" STREQUAL "")
  set(MATSTACK_CUDA $ENV{MATSTACK_CUDA})
endif()

set(MATSTACK_WITH_CUDA OFF)
if(MATSTACK_CUDA)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE gpu_report RESULT_VARIABLE gpu_query_failed ERROR_QUIET)
  if(NOT gpu_query_failed)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" gpu_architectures "${gpu_report}")
    list(TRANSFORM gpu_architectures REPLACE "\\." "")
    list(REMOVE_DUPLICATES gpu_architectures)
  endif()

  if(NOT MATSTACK_CUDA STREQUAL "AUTO")
    set(MATSTACK_WITH_CUDA ON)
  elseif(gpu_architectures)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      set(MATSTACK_WITH_CUDA ON)
    endif()
  endif()
endif()

if(MATSTACK_WITH_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(gpu_architectures)
      set(CMAKE_CUDA_ARCHITECTURES ${gpu_architectures})
    else()
      # With no card to ask, take the oldest: the driver compiles its PTX for any newer one.
      set(CMAKE_CUDA_ARCHITECTURES 75)
    endif()
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
message(STATUS "matstack: CUDA back end ${MATSTACK_WITH_CUDA}")
