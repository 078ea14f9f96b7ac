file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(toolkit_tests ${sources} dense.cpp ../support/fixture.cpp)
target_include_directories(toolkit_tests PRIVATE ..)
target_link_libraries(toolkit_tests PRIVATE matstack::toolkit GTest::gtest_main)
# The tests take longer to optimise than to run.
target_compile_options(toolkit_tests PRIVATE -Wall -Wextra -O0)
target_precompile_headers(toolkit_tests PRIVATE <gtest/gtest.h> <complex>)

add_test(NAME toolkit_cpu COMMAND toolkit_tests --gtest_brief=1 --gtest_filter=-*cuda*)
if(MATSTACK_WITH_CUDA)
  target_sources(toolkit_tests PRIVATE streams.cpp)
  target_link_libraries(toolkit_tests PRIVATE CUDA::cudart_static)
  add_test(NAME toolkit_cuda COMMAND toolkit_tests --gtest_brief=1 --gtest_filter=*cuda*)
endif()

# Each instruction set has sparse kernels of its own.
foreach(set IN LISTS MATSTACK_INSTRUCTION_SETS)
  add_test(NAME sparse_${set} COMMAND toolkit_tests --gtest_brief=1 --gtest_filter=SparseProducts*:-*cuda*)
  set_tests_properties(sparse_${set} PROPERTIES ENVIRONMENT MATSTACK_ISA=${set}
                                                SKIP_REGULAR_EXPRESSION "MATSTACK_ISA is")
endforeach()
