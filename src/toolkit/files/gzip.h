// Text that gzip has compressed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "toolkit/files/lines.h"

namespace matstack::detail::toolkit {

/// Inflates a piece at a time, in a fixed amount of memory. It fails on far more text than an array
/// of `max_bytes` could need.
std::unique_ptr<TextSource> open_gzip(const std::filesystem::path& path, std::int64_t max_bytes);

}  // namespace matstack::detail::toolkit
