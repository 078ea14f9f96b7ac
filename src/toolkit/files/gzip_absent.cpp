// Stands in for compressed text in a build without zlib.
#include "toolkit/files/gzip.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

std::unique_ptr<TextSource> open_gzip(const std::filesystem::path&, std::int64_t) {
  fail("this matstack was built without zlib, which .gz files need",
       "install it (zlib1g-dev on Debian) and build again, or unpack the file first");
}

}  // namespace matstack::detail::toolkit
