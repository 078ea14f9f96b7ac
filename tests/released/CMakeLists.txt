# Each release's own pins, built as a user's program is: against an installed matstack.
cmake_minimum_required(VERSION 3.25)
project(matstack_released_api LANGUAGES CXX)

find_package(matstack REQUIRED)
include(../../cmake/GetGoogleTest.cmake)
enable_testing()

file(GLOB releases RELATIVE ${PROJECT_SOURCE_DIR} [0-9]*)
foreach(release IN LISTS releases)
  file(GLOB sources ${release}/*_test.cpp)
  add_executable(api_${release} ${sources})
  target_link_libraries(api_${release} PRIVATE matstack::matstack matstack::toolkit GTest::gtest_main)
  add_test(NAME api_${release} COMMAND api_${release} --gtest_brief=1)
endforeach()
