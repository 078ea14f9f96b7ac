# A script. Writes OUTPUT, a source that defines kernel_headers() as the HEADERS under ROOT, each by
# the name that includes it.

set(entries "")
foreach(header IN LISTS HEADERS)
  file(READ ${header} text)
  file(RELATIVE_PATH name ${ROOT} ${header})
  string(REGEX MATCH "^(include|src/fusion/device/std|src)/(.*)" name ${name})
  string(APPEND entries "{\"${CMAKE_MATCH_2}\", R\"header(${text})header\"},\n")
endforeach()
file(WRITE ${OUTPUT} "// Written by cmake/EmbedHeaders.cmake.
#include \"fusion/cuda_source.h\"

namespace matstack::detail::fusion {

std::span<const Header> kernel_headers() {
  static constexpr Header kHeaders[] = {${entries}};
  return kHeaders;
}

}  // namespace matstack::detail::fusion
")
