# Views of other libraries' arrays. A test whose library is absent is skipped.

function(matstack_skip name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "needs ${reason}")
endfunction()

# The tests include the manual's code for their headers.
set(page ${PROJECT_SOURCE_DIR}/docs/cpp.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
foreach(name eigen mdspan)
  string(REGEX MATCH "#include <matstack/${name}.h>[^`]*" code "${text}")
  if(NOT code MATCHES assert)
    message(FATAL_ERROR "${page} has no code for ${name}.h")
  endif()
  file(CONFIGURE OUTPUT ${name}_manual.inc CONTENT "@code@" @ONLY)
endforeach()
set(CMAKE_INCLUDE_CURRENT_DIR ON)

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(Eigen3_FOUND)
  add_executable(eigen_test eigen_test.cpp)
  target_link_libraries(eigen_test PRIVATE matstack::matstack Eigen3::Eigen GTest::gtest_main)
  target_compile_options(eigen_test PRIVATE -Wall -Wextra -O0 -UNDEBUG)
  add_test(NAME eigen COMMAND eigen_test --gtest_brief=1)
else()
  matstack_skip(eigen Eigen)
endif()

set(MATSTACK_MDSPAN_COMPILER "" CACHE STRING "A command that compiles <mdspan>, if the build's cannot")
set(compiler ${MATSTACK_MDSPAN_COMPILER})
if(NOT compiler)
  set(compiler "${CMAKE_CXX_COMPILER} ${CMAKE_CXX_FLAGS}")
endif()
separate_arguments(compiler UNIX_COMMAND "${compiler}")
add_custom_command(OUTPUT mdspan_test.o DEPENDS mdspan_test.cpp DEPFILE mdspan_test.d VERBATIM
  COMMAND ${compiler} -std=c++2b -fPIC -Wall -Wextra -I. -I${PROJECT_SOURCE_DIR}/include
          -MD -MF mdspan_test.d -c ${CMAKE_CURRENT_SOURCE_DIR}/mdspan_test.cpp -o mdspan_test.o)
add_executable(mdspan_test mdspan_test.o)
target_link_libraries(mdspan_test PRIVATE matstack::matstack)
set_target_properties(mdspan_test PROPERTIES LINKER_LANGUAGE CXX)
add_test(NAME mdspan COMMAND mdspan_test)

# PyTorch's Python package holds a libtorch. Its own CMake package would enable CUDA and much else.
set(MATSTACK_LIBTORCH "" CACHE PATH "The libtorch for its recipe's test, if not Python_EXECUTABLE's")
set(torch ${MATSTACK_LIBTORCH})
if(NOT torch AND Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize|-stdlib=libc")
  # It is left out, as libtorch is not instrumented, and is built on libstdc++.
elseif(torch)
  # conda-forge links to the library from there, and keeps the headers beside it.
  file(REAL_PATH ${torch}/lib/libc10.so c10)
  cmake_path(GET c10 PARENT_PATH libraries)
  add_executable(libtorch_solve ${PROJECT_SOURCE_DIR}/examples/libtorch/solve.cpp)
  target_include_directories(libtorch_solve SYSTEM PRIVATE ${libraries}/../include)
  target_compile_options(libtorch_solve PRIVATE -Wall -Wextra -O0)
  target_link_options(libtorch_solve PRIVATE
    -L${libraries} LINKER:-rpath,${libraries} LINKER:--allow-shlib-undefined)
  target_link_libraries(libtorch_solve PRIVATE matstack::matstack -lc10 -ltorch_cpu)
  if(MATSTACK_WITH_CUDA AND EXISTS ${libraries}/libc10_cuda.so)
    target_compile_definitions(libtorch_solve PRIVATE WITH_CUDA)
    # Nothing refers to the library that registers torch's CUDA kernels.
    target_link_libraries(libtorch_solve PRIVATE CUDA::cudart_static -lc10_cuda
      -Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state)
  endif()
  add_test(NAME libtorch COMMAND libtorch_solve)
else()
  matstack_skip(libtorch PyTorch)
endif()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_REGULAR_EXPRESSION "^needs ;no CUDA device")
