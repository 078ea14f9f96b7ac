# File formats. Paths are relative to src/toolkit/.

set(file_sources disk encoding files formats forms lines matrix_market_read matrix_market_write npy
                 stored)
find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  list(APPEND file_sources gzip)
  # By its path, so that a program that links the installed toolkit need not look for it.
  target_link_libraries(matstack_toolkit PRIVATE ${ZLIB_LIBRARIES})
  target_include_directories(matstack_toolkit SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
else()
  list(APPEND file_sources gzip_absent)
endif()
if(MATSTACK_WITH_MATIO)
  list(APPEND file_sources hdf5_structure mat4 mat_outline mat_read mat_structure mat_values
                           mat_write matio_session)
  target_link_libraries(matstack_toolkit PRIVATE matstack::matio)
else()
  list(APPEND file_sources mat_absent)
endif()
list(TRANSFORM file_sources REPLACE ".+" "files/\\0.cpp")
target_sources(matstack_toolkit PRIVATE ${file_sources})

add_executable(matstack-convert files/convert.cpp)
target_link_libraries(matstack-convert PRIVATE matstack::toolkit)
target_include_directories(matstack-convert PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(matstack-convert PRIVATE -Wall -Wextra)
# Once installed, it still finds a LAPACK or a matio that is outside the system's folders.
set_target_properties(matstack-convert PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                  INSTALL_RPATH_USE_LINK_PATH ON)
