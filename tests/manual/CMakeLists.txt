# A program for each page of the manual that has C++ code.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# A page may gain its first block.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
add_custom_target(manual)

foreach(page IN LISTS pages)
  file(STRINGS ${page} fences REGEX "^ *```cpp$")
  if(NOT fences)
    continue()
  endif()
  cmake_path(GET page STEM name)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  add_custom_command(OUTPUT ${program}
    COMMAND ${Python_EXECUTABLE} -m support.manual ${page} ${program}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/python
    DEPENDS ${page} ${PROJECT_SOURCE_DIR}/tests/python/support/manual.py VERBATIM)
  add_executable(manual_${name} ${program})
  target_compile_options(manual_${name} PRIVATE -O0)
  target_link_libraries(manual_${name} PRIVATE matstack::toolkit)
  add_dependencies(manual manual_${name})
  add_test(NAME manual_${name} COMMAND manual_${name})
endforeach()
