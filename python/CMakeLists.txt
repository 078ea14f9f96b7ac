# The extension module. A plain CMake build leaves an importable package in <build>/python.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN matstack
  src/dlpack.cpp src/dry_run.cpp src/handle.cpp src/module.cpp src/ndarray.cpp
  src/operation_table.cpp src/python_caller.cpp src/scipy_lapack.cpp src/shutdown.cpp
  src/torch_tensor.cpp src/workspace.cpp src/xla_handler.cpp)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_definitions(_native PRIVATE MATSTACK_PYTHON_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE matstack_core ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Keeps the static CUDA runtime apart from the one that PyTorch loads.
  target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION matstack)
  return()
endif()

set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/matstack)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     matstack/*.py matstack/*.pyi matstack/*.typed)
foreach(file IN LISTS package_files)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${file}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${file}
    DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${file} VERBATIM)
endforeach()
list(TRANSFORM package_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_target(matstack_python ALL DEPENDS _native ${package_files})
