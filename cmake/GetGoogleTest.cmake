# Provides GTest::gtest_main, without root: the system's, or else built from downloaded sources.

find_package(GTest QUIET)
if(GTest_FOUND)
  return()
endif()

# Debian's source package comes first, since many build machines reach a mirror and nothing else.
set(unpacked ${PROJECT_BINARY_DIR}/googletest-package)
set(debian_sources ${unpacked}/usr/src/googletest)
if(NOT EXISTS ${debian_sources})
  file(MAKE_DIRECTORY ${unpacked})
  execute_process(COMMAND sh -c "apt-get download googletest && dpkg -x googletest_*.deb ."
                  WORKING_DIRECTORY ${unpacked} OUTPUT_QUIET ERROR_QUIET)
endif()
if(EXISTS ${debian_sources})
  set(FETCHCONTENT_SOURCE_DIR_GOOGLETEST ${debian_sources})
endif()

include(FetchContent)
set(BUILD_GMOCK OFF CACHE BOOL "")
set(INSTALL_GTEST OFF CACHE BOOL "")
FetchContent_Declare(googletest
  URL https://github.com/google/googletest/archive/refs/tags/v1.14.0.tar.gz
  URL_HASH SHA256=8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7)
FetchContent_MakeAvailable(googletest)
