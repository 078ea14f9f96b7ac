# The extension module. A plain CMake build leaves an importable package in <build>/python.

# Only a wheel whose tag asks for the stable ABI has that component, and so uses it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy
                                             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC STABLE_ABI FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS
  NB_DOMAIN matstack
  src/dlpack.cpp src/dry_run.cpp src/fused.cpp src/handle.cpp src/module.cpp src/ndarray.cpp
  src/python_caller.cpp src/ragged.cpp src/scipy_lapack.cpp src/shutdown.cpp src/specs.cpp
  src/torch_tensor.cpp src/workspace.cpp src/xla_handler.cpp
  src/accelerate/bindings.cpp src/accelerate/doubts.cpp src/accelerate/entry.cpp
  src/accelerate/gains.cpp src/accelerate/gate.cpp src/accelerate/libtorch.cpp
  src/accelerate/numpy_loops.cpp src/accelerate/tally.cpp src/accelerate/task.cpp
  src/accelerate/torch_call.cpp src/accelerate/torch_kernels.cpp
  src/accelerate/torch_operators.cpp)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_compile_definitions(_native PRIVATE MATSTACK_PYTHON_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE matstack_core ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Keeps the static CUDA runtime apart from the one that PyTorch loads.
  target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(MATSTACK_BUILD_TESTS)
  target_sources(_native PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp/support/many_arrays.cpp)
endif()

file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     matstack/*.py matstack/*.pyi matstack/*.typed)
# What matstack.get_include() finds.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/matstack/device.h ${PROJECT_SOURCE_DIR}/include/matstack/device/*
     ${PROJECT_SOURCE_DIR}/include/matstack/detail/*)

set(stub_folder ${CMAKE_CURRENT_BINARY_DIR}/matstack)
set(stubs ${stub_folder}/__init__.pyi ${stub_folder}/with_status.pyi)
add_custom_command(OUTPUT ${stubs}
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${stub_folder}
  DEPENDS write_stubs.py ${package_files} VERBATIM)
add_custom_target(matstack_stubs ALL DEPENDS ${stubs})

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION matstack)
  install(FILES ${stubs} DESTINATION matstack)
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${PROJECT_SOURCE_DIR}/include/${header} DESTINATION matstack/_include/${folder})
  endforeach()
  return()
endif()

set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/matstack)
function(copy_to_package source destination)
  add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${destination}
    COMMAND ${CMAKE_COMMAND} -E copy ${source} ${destination} DEPENDS ${source} VERBATIM)
  set(copies ${copies} ${CMAKE_CURRENT_BINARY_DIR}/${destination} PARENT_SCOPE)
endfunction()
foreach(file IN LISTS package_files)
  copy_to_package(${CMAKE_CURRENT_SOURCE_DIR}/${file} ${file})
endforeach()
foreach(header IN LISTS headers)
  copy_to_package(${PROJECT_SOURCE_DIR}/include/${header} matstack/_include/${header})
endforeach()
add_custom_target(matstack_python ALL DEPENDS _native matstack_stubs ${copies})
