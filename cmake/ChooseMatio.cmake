# Decides whether the toolkit reads and writes .mat files, and sets MATSTACK_WITH_MATIO.

set(MATSTACK_MATIO AUTO CACHE STRING "Support .mat files through matio: ON, OFF or AUTO")
if(MATSTACK_MATIO)
  include(${CMAKE_CURRENT_LIST_DIR}/Matio.cmake)
endif()

set(MATSTACK_WITH_MATIO OFF)
if(TARGET matstack::matio)
  set(MATSTACK_WITH_MATIO ON)
elseif(MATSTACK_MATIO AND NOT MATSTACK_MATIO STREQUAL "AUTO")
  message(FATAL_ERROR "MATSTACK_MATIO is on, but matio, HDF5 and zlib were not all found. "
                      "On Debian, install libmatio-dev.")
endif()
message(STATUS "Support for .mat files, through matio: ${MATSTACK_WITH_MATIO}")
