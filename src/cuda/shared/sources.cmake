# The wheels split matstack_core in two, at cuda/backend.h. Paths are relative to src/.

set_property(SOURCE cuda/shared/entry_points.cpp cuda/shared/loader.cpp APPEND PROPERTY
  COMPILE_DEFINITIONS MATSTACK_VERSION="${PROJECT_VERSION}")

if(MATSTACK_WHEEL STREQUAL "cpu")
  target_sources(matstack_core PRIVATE cuda/shared/loader.cpp)
  target_compile_definitions(matstack_core PUBLIC MATSTACK_LOADS_CUDA)
elseif(MATSTACK_WHEEL STREQUAL "cuda")
  # The layers below the back end keep no state, so the library has its own copy of them.
  get_target_property(sources matstack_core SOURCES)
  list(FILTER sources EXCLUDE REGEX "^(cpu|frontend|ops)/")
  set_target_properties(matstack_core PROPERTIES SOURCES "${sources};cuda/shared/entry_points.cpp")

  add_library(matstack_cuda MODULE $<TARGET_OBJECTS:matstack_core>)
  target_link_libraries(matstack_cuda PRIVATE CUDA::cudart_static)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: matstack_cuda_entry_points; local: *; };\n")
  target_link_options(matstack_cuda PRIVATE
    LINKER:--version-script=${exports},--no-undefined,--gc-sections,--enable-new-dtags)
  # So dlopen prefers pip's libraries to the system's, as PyTorch and JAX need if they come later.
  set_target_properties(matstack_cuda PROPERTIES
    LINKER_LANGUAGE CXX INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib")
  install(TARGETS matstack_cuda LIBRARY DESTINATION matstack_cuda13 COMPONENT cuda)
endif()
