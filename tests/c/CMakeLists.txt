enable_language(C)
set(CMAKE_C_STANDARD 99)
find_package(Threads REQUIRED)

function(matstack_add_c_test name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE matstack::c m ${ARGN})
  target_compile_options(${name} PRIVATE -Wall -Wextra -O0)
  target_compile_definitions(${name} PRIVATE VERSION="${PROJECT_VERSION}")
  # A sanitizer's flags are given for C++ alone.
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

matstack_add_c_test(c_operations operations.c)
matstack_add_c_test(c_errors errors.c Threads::Threads)
if(MATSTACK_WITH_CUDA)
  matstack_add_c_test(c_cuda gpu.c CUDA::cudart_static)
  set_tests_properties(c_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no CUDA device")
endif()

if(NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE python3)
endif()
foreach(language c fortran numba)
  add_test(NAME installed_${language} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${language}
    ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/${language} ${Python_EXECUTABLE})
  set_tests_properties(installed_${language} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
