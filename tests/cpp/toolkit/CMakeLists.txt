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

# The noise in the example's targets has a variance of 0.01.
add_test(NAME learn_filter_cpu COMMAND learn_filter)
set_tests_properties(learn_filter_cpu PROPERTIES
  PASS_REGULAR_EXPRESSION "cpu: loss 0\\.0(09|10)[0-9]*, filter within 0\\.00")
if(MATSTACK_WITH_CUDA)
  add_test(NAME learn_filter_cuda COMMAND learn_filter)
  set_tests_properties(learn_filter_cuda PROPERTIES PASS_REGULAR_EXPRESSION "the losses agree"
                                                    SKIP_REGULAR_EXPRESSION "no CUDA device")
endif()

# Each instruction set has sparse kernels of its own.
foreach(set IN LISTS MATSTACK_INSTRUCTION_SETS)
  add_test(NAME sparse_${set} COMMAND toolkit_tests --gtest_brief=1 --gtest_filter=SparseProducts*:-*cuda*)
  set_tests_properties(sparse_${set} PROPERTIES ENVIRONMENT MATSTACK_ISA=${set}
                                                SKIP_REGULAR_EXPRESSION "MATSTACK_ISA is")
endforeach()

set_source_files_properties(files_test.cpp PROPERTIES
  COMPILE_DEFINITIONS MATSTACK_WITH_MATIO=$<BOOL:${MATSTACK_WITH_MATIO}>)
if(MATSTACK_WITH_MATIO)
  # The linker takes the stand-in ahead of the toolkit's own .mat code.
  set(files ${PROJECT_SOURCE_DIR}/src/toolkit/files)
  add_executable(convert_without_matio ${files}/convert.cpp ${files}/mat_absent.cpp)
  add_test(NAME convert_without_matio COMMAND convert_without_matio in.mat out.npy)
  set_tests_properties(convert_without_matio PROPERTIES
    PASS_REGULAR_EXPRESSION "in.mat: this matstack was built without matio")
  # Only compiled here, to keep it in step. tests/fuzz/run.sh links it with libFuzzer.
  add_library(fuzz_files OBJECT ../../fuzz/files.cpp)
  foreach(target convert_without_matio fuzz_files)
    target_link_libraries(${target} PRIVATE matstack::toolkit matstack::matio)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()
