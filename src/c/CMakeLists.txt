# The C interface: a shared library that holds the whole C++ one, and exports none of it.

add_library(matstack_c SHARED context.cpp errors.cpp operations.cpp run.cpp)
add_library(matstack::c ALIAS matstack_c)
target_include_directories(matstack_c
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(matstack_c PRIVATE -Wall -Wextra)
target_compile_definitions(matstack_c PRIVATE
  MATSTACK_VERSION="${PROJECT_VERSION}" MATSTACK_WITH_CUDA=$<BOOL:${MATSTACK_WITH_CUDA}>)
# Operations are found by name, so nothing refers to the objects that register them.
target_link_libraries(matstack_c PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,matstack>)
# The pool's threads outlive dlclose(), so their code has to.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(matstack_c PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
# The interface only ever grows, so its number does not follow the releases.
set_target_properties(matstack_c PROPERTIES
  SOVERSION 1 EXPORT_NAME c LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)

include(GNUInstallDirs)
set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/include)
configure_file(matstack_c.pc.in matstack_c.pc @ONLY)
install(TARGETS matstack_c EXPORT matstack-targets)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/matstack_c.pc DESTINATION ${pc_folder})
