# These test internals, on files and libraries that stand in for other people's machines.

add_executable(thread_limit_tests blas_threads_test.cpp quota_test.cpp
  ${PROJECT_SOURCE_DIR}/src/cpu/lapack/blas_threads.cpp ${PROJECT_SOURCE_DIR}/src/cpu/processors.cpp)
target_include_directories(thread_limit_tests PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                      ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(thread_limit_tests PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_options(thread_limit_tests PRIVATE -Wall -Wextra -O0)
add_test(NAME cgroup_quota COMMAND thread_limit_tests --gtest_brief=1 --gtest_filter=Quota.*)

# A process finds its BLAS once, so each has a process of its own.
function(test_blas name getter setter storage)
  add_library(${name} MODULE fake_blas.cpp)
  target_compile_definitions(${name} PRIVATE GETTER=${getter} SETTER=${setter} STORAGE=${storage})
  add_test(NAME ${name} COMMAND thread_limit_tests --gtest_brief=1 --gtest_filter=BlasThreads.*)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "BLAS_LIBRARY=$<TARGET_FILE:${name}>;BLAS_GETTER=${getter}")
endfunction()
foreach(storage static thread_local)
  test_blas(fake_blis_${storage} bli_thread_get_num_threads bli_thread_set_num_threads ${storage})
  test_blas(fake_flexiblas_${storage} flexiblas_get_num_threads flexiblas_set_num_threads ${storage})
endforeach()
