cmake_minimum_required(VERSION 3.25)
project(matstack VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# A wheel gets LAPACK from SciPy, and so leaves out the library that would link one.
if(SKBUILD)
  set(building_wheel ON)
  set(building_sources OFF)
else()
  set(building_wheel OFF)
  set(building_sources ON)
endif()
option(MATSTACK_BUILD_LIBRARY "Build the C++ library, which needs a LAPACK" ${building_sources})
option(MATSTACK_BUILD_PYTHON "Build the Python package" ${building_wheel})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

include(cmake/FindGpu.cmake)
add_subdirectory(src)

if(MATSTACK_BUILD_PYTHON)
  add_subdirectory(python)
endif()
