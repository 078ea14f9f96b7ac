# The shared kernels on teams of host threads, under ThreadSanitizer. It is a project of its own,
# because it needs only the kernels' headers, and no other sanitizer can be mixed with that one.
cmake_minimum_required(VERSION 3.25)
project(matstack_teams LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
include(${root}/cmake/GetGoogleTest.cmake)

add_executable(team_tests crew.cpp fixture.cpp ../support/matrices.cpp
  eigen_test.cpp elimination_test.cpp functions_test.cpp host_team_test.cpp pivoted_test.cpp
  registers_test.cpp singular_test.cpp)
target_include_directories(team_tests PRIVATE .. ${root}/include ${root}/src)
target_link_libraries(team_tests PRIVATE GTest::gtest_main)
# Without optimisation, ThreadSanitizer sees every access that the source makes. The kernels
# compile much faster as plain calls, so their attribute always_inline is renamed.
target_compile_options(team_tests PRIVATE -Wall -Wextra -O0 -g1 -fsanitize=thread -Dalways_inline=unused)
target_link_options(team_tests PRIVATE -fsanitize=thread)
