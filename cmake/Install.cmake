# Installs the C++ library as a package for find_package(matstack).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/matstack)

install(TARGETS matstack matstack_toolkit EXPORT matstack-targets)
install(TARGETS matstack-convert)
install(DIRECTORY include/matstack DESTINATION include)
install(EXPORT matstack-targets NAMESPACE matstack:: DESTINATION ${package_folder})

configure_file(cmake/matstack-config.cmake.in matstack-config.cmake @ONLY)
# A program written for one release keeps working in every later one.
write_basic_package_version_file(matstack-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/matstack-config.cmake
              ${PROJECT_BINARY_DIR}/matstack-config-version.cmake
              cmake/Matio.cmake
        DESTINATION ${package_folder})
