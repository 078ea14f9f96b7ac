include(${PROJECT_SOURCE_DIR}/cmake/GetGoogleTest.cmake)

add_executable(matstack_tests
  context_test.cpp device_api_test.cpp disk_cache_test.cpp errors_test.cpp fuse_test.cpp
  heap_test.cpp into_test.cpp many_arrays_test.cpp
  c_api_test.cpp fuse_api_test.cpp public_api_test.cpp ragged_api_test.cpp
  result_test.cpp tensor_test.cpp
  threads_test.cpp support/fixture.cpp support/many_arrays.cpp
  support/matrices.cpp support/matrices_as_tensors.cpp
  sweep/cholesky_test.cpp sweep/eigen_test.cpp sweep/lu_test.cpp sweep/products_test.cpp
  sweep/qr_test.cpp sweep/rank_test.cpp sweep/svd_test.cpp sweep/sweep.cpp
  sweep/triangular_test.cpp sweep/banded_test.cpp sweep/functions_test.cpp sweep/pivoted_test.cpp)
target_include_directories(matstack_tests PRIVATE .)
# Only these see the library's own headers.
set_source_files_properties(disk_cache_test.cpp many_arrays_test.cpp support/many_arrays.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src
  COMPILE_DEFINITIONS MATSTACK_WITH_CUDA=$<BOOL:${MATSTACK_WITH_CUDA}>)
target_link_libraries(matstack_tests PRIVATE matstack::matstack GTest::gtest_main)
# The tests take longer to optimise than to run.
target_compile_options(matstack_tests PRIVATE -Wall -Wextra -Og)
target_precompile_headers(matstack_tests PRIVATE <gtest/gtest.h> <complex>)
if(MATSTACK_WITH_CUDA)
  target_sources(matstack_tests PRIVATE stream_test.cpp)
  target_link_libraries(matstack_tests PRIVATE CUDA::cudart_static)
endif()

# One process for each device, since starting CUDA takes longer than most tests.
add_test(NAME api_cpu COMMAND matstack_tests --gtest_brief=1 --gtest_filter=-*cuda*)
if(MATSTACK_WITH_CUDA)
  add_test(NAME api_cuda COMMAND matstack_tests --gtest_brief=1 --gtest_filter=*cuda*)
endif()

# The published values are 7.065283497082729 and 1.040081297712078.
set(published "7\\.0652834970827[0-9]* 1\\.0400812977120[0-9]*")
add_test(NAME example_cpu COMMAND singular_values)
set_tests_properties(example_cpu PROPERTIES PASS_REGULAR_EXPRESSION "cpu: ${published}")
if(MATSTACK_WITH_CUDA)
  add_test(NAME example_cuda COMMAND singular_values)
  set_tests_properties(example_cuda PROPERTIES PASS_REGULAR_EXPRESSION "cuda:0: ${published}"
                                               SKIP_REGULAR_EXPRESSION "no CUDA device")
  add_test(NAME element_stresses_cuda COMMAND element_stresses)
  set_tests_properties(element_stresses_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no CUDA device")
endif()

add_test(NAME installed_package COMMAND ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DCONSUMER=${PROJECT_SOURCE_DIR}/examples
  -DWORK=${CMAKE_CURRENT_BINARY_DIR}/installed -DGENERATOR=${CMAKE_GENERATOR}
  -DMAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCOMPILER=${CMAKE_CXX_COMPILER}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/installed_package.cmake)
set_tests_properties(installed_package PROPERTIES PASS_REGULAR_EXPRESSION "cpu: ${published}")

add_subdirectory(toolkit)
add_subdirectory(thread_limits)
add_subdirectory(views)
