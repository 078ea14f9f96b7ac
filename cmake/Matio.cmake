# Defines matstack::matio if matio is there, with the HDF5 and zlib that it uses. The installed
# package includes this file too.

find_path(MATIO_INCLUDE_DIR matio.h)
find_library(MATIO_LIBRARY matio)
if(MATIO_INCLUDE_DIR AND MATIO_LIBRARY AND NOT TARGET matstack::matio)
  # FindHDF5 needs the C language, and might not choose the copy that is beside matio.
  cmake_path(GET MATIO_LIBRARY PARENT_PATH matio_folder)
  find_path(MATIO_HDF5_INCLUDE_DIR hdf5.h HINTS ${MATIO_INCLUDE_DIR} PATH_SUFFIXES hdf5/serial)
  find_library(MATIO_HDF5_LIBRARY NAMES hdf5_serial hdf5 NAMES_PER_DIR HINTS ${matio_folder})
  find_package(ZLIB QUIET)
  if(MATIO_HDF5_INCLUDE_DIR AND MATIO_HDF5_LIBRARY AND ZLIB_FOUND)
    add_library(matstack::matio UNKNOWN IMPORTED)
    set_target_properties(matstack::matio PROPERTIES
      IMPORTED_LOCATION ${MATIO_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES "${MATIO_INCLUDE_DIR};${MATIO_HDF5_INCLUDE_DIR}"
      INTERFACE_LINK_LIBRARIES "${MATIO_HDF5_LIBRARY};ZLIB::ZLIB")
  endif()
endif()
