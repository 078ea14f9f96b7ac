# Where the system has no LAPACK, lets find_package(LAPACK) use the scipy-openblas32 wheel of
# Python_EXECUTABLE. That way the C++ tests need nothing installed as root.

set(MATSTACK_FIND_LAPACK "find_dependency(LAPACK)")
find_package(LAPACK QUIET)
if(LAPACK_FOUND OR NOT Python_EXECUTABLE)
  return()
endif()

execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "import scipy_openblas32 as b; print(f'{b.get_lib_dir()}/lib{b.get_library()}.so')"
  OUTPUT_VARIABLE openblas OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT openblas)
  return()
endif()
message(STATUS "matstack: no system LAPACK, so using ${openblas}")

# That library's routines all carry a prefix.
file(STRINGS ${openblas} renames REGEX "^scipy_i?[sdcz][a-z0-9]+_$")
list(REMOVE_DUPLICATES renames)
list(TRANSFORM renames REPLACE "^scipy_(.+)" "#define \\1 scipy_\\1")
list(JOIN renames "\n" renames)
set(renaming_header ${PROJECT_BINARY_DIR}/scipy_openblas_names.h)
file(CONFIGURE OUTPUT ${renaming_header} CONTENT "${renames}\n")

set(MATSTACK_FIND_LAPACK "if(NOT TARGET LAPACK::LAPACK)
  add_library(LAPACK::LAPACK SHARED IMPORTED)
  set_target_properties(LAPACK::LAPACK PROPERTIES IMPORTED_LOCATION \"${openblas}\")
endif()")
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/lapack-config.cmake "${MATSTACK_FIND_LAPACK}
target_compile_options(LAPACK::LAPACK INTERFACE \"-include${renaming_header}\")\n")
