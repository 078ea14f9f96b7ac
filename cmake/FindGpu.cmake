# Decides whether to build the CUDA back end, and sets MATSTACK_WITH_CUDA. If not, it sets
# MATSTACK_WHY_NO_CUDA to a sentence for the error that a CUDA array then gets.

include(${CMAKE_CURRENT_LIST_DIR}/ChooseArchitectures.cmake)
set(matstack_oldest_cuda 12.4)

set(MATSTACK_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF or AUTO")
# The environment wins, because it is the one setting that passes through pip unchanged.
if(NOT "$ENV{MATSTACK_CUDA}" STREQUAL "")
  set(MATSTACK_CUDA $ENV{MATSTACK_CUDA})
endif()

if(MATSTACK_WHEEL STREQUAL "cpu")
  set(MATSTACK_WITH_CUDA OFF)
  message(STATUS "matstack: CUDA back end left to its own wheel")
  return()
elseif(MATSTACK_WHEEL STREQUAL "cuda")
  set(MATSTACK_CUDA ON)
  set(matstack_oldest_cuda 13.0)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>)
  if(NOT DEFINED ENV{CUDAARCHS})
    # No kernel tells the cards from sm_80 on apart, so they share one run of nvcc's front end,
    # which is most of its time. Machine code serves every card of its major version.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    set(code sm_80,sm_90,sm_100,sm_120,compute_80)
    add_compile_options(
      $<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_75,code=sm_75>
      "$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_80,code=[${code}]>")
  endif()
endif()

function(matstack_warn text)
  message(WARNING "matstack: ${text}")
  if(SKBUILD)
    # pip hides the output of a build that succeeds.
    execute_process(COMMAND ${CMAKE_COMMAND} -E echo "\nmatstack: ${text}" OUTPUT_FILE /dev/tty
                    RESULT_VARIABLE no_terminal)
  endif()
endfunction()

# Leaves this file. Where CUDA was asked for, that is an error.
macro(matstack_do_without_cuda reason)
  if(NOT MATSTACK_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "matstack: MATSTACK_CUDA is on, but CUDA cannot be built. ${reason}")
  endif()
  matstack_warn("building for the CPU alone. ${reason}")
  set(MATSTACK_WHY_NO_CUDA "${reason}")
  return()
endmacro()

set(MATSTACK_WITH_CUDA OFF)
if(NOT MATSTACK_CUDA)
  set(MATSTACK_WHY_NO_CUDA "MATSTACK_CUDA was off.")
  message(STATUS "matstack: CUDA back end OFF")
  return()
endif()

matstack_list_cards(cards)
if(MATSTACK_CUDA STREQUAL "AUTO" AND NOT cards)
  set(MATSTACK_WHY_NO_CUDA "The build found no GPU.")
  message(STATUS "matstack: CUDA back end OFF, as there is no GPU")
  return()
endif()

# It is questioned before CMake tries it, whose errors would not name the cause.
if(CMAKE_CUDA_COMPILER)
  set(nvcc ${CMAKE_CUDA_COMPILER})
elseif(NOT "$ENV{CUDACXX}" STREQUAL "")
  separate_arguments(nvcc UNIX_COMMAND "$ENV{CUDACXX}")
else()
  find_program(nvcc nvcc PATHS ENV CUDA_PATH PATH_SUFFIXES bin NO_CACHE)
endif()
execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE nvcc_report ERROR_QUIET)
if(NOT nvcc_report MATCHES "release ([0-9]+\\.[0-9]+)")
  matstack_do_without_cuda("The build found no nvcc, on PATH or in CUDACXX.")
endif()
set(cuda_version ${CMAKE_MATCH_1})
if(cuda_version VERSION_LESS matstack_oldest_cuda)
  matstack_do_without_cuda(
    "The toolkit is CUDA ${cuda_version}, and matstack needs ${matstack_oldest_cuda} or newer.")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(cards)
    matstack_choose_architectures("${nvcc}" ${cuda_version} "${cards}" architectures remarks)
    if(NOT architectures)
      matstack_do_without_cuda("${remarks}")
    elseif(remarks)
      matstack_warn("${remarks}")
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  else()
    # With no card to ask, take an old one: the driver compiles its PTX for any newer one.
    set(CMAKE_CUDA_ARCHITECTURES 75)
  endif()
endif()

if(MATSTACK_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE)
    matstack_do_without_cuda(
      "CUDA ${cuda_version}'s nvcc fails on a test program, which MATSTACK_CUDA=ON would show.")
  endif()
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

foreach(header cublas_v2 cusolverDn)
  find_file(${header}_path ${header}.h HINTS ${CUDAToolkit_INCLUDE_DIRS} NO_CACHE)
  if(NOT ${header}_path)
    matstack_do_without_cuda("The CUDA ${cuda_version} toolkit has no ${header}.h.")
  endif()
endforeach()
file(STRINGS ${cusolverDn_path} recent_routines REGEX "cusolverDnXgeev")
if(NOT recent_routines)
  string(CONCAT remark
    "CUDA ${cuda_version}'s cuSOLVER has no Xgeev or XsyevBatched. Unless a newer one is loaded at "
    "run time, eig and eigh of large matrices take slower routes on the GPU.")
  matstack_warn("${remark}")
endif()

set(MATSTACK_WITH_CUDA ON)
message(STATUS "matstack: CUDA back end ON, ${cuda_version} for ${CMAKE_CUDA_ARCHITECTURES}")
