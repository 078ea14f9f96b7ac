# Also a project of its own, which shows how to use an installed matstack.
cmake_minimum_required(VERSION 3.25)
project(matstack_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(matstack 0.1 REQUIRED)
endif()

add_executable(singular_values singular_values.cpp)
target_link_libraries(singular_values PRIVATE matstack::matstack)

add_executable(alternating_least_squares alternating_least_squares.cpp)
target_link_libraries(alternating_least_squares PRIVATE matstack::toolkit)

add_executable(learn_filter learn_filter.cpp)
target_link_libraries(learn_filter PRIVATE matstack::toolkit)

if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(element_stresses element_stresses.cu)
  # CMake 3.25 does not know nvcc 13's flag for C++20.
  target_compile_options(element_stresses PRIVATE -std=c++20)
  target_link_libraries(element_stresses PRIVATE matstack::matstack)
endif()
