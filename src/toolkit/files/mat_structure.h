// Checks on a MAT-file's structure, made before matio sees it. In version 5, matio trusts the sizes
// that a file states, and gives whatever its buffers held for the part that is missing.
#pragma once

#include <cstdint>
#include <string_view>

#include "toolkit/files/mat_outline.h"

namespace matstack::detail::toolkit {

/// Checks that each element of a version 5 file fits where it is, and holds what its shape says.
/// Compressed numbers are inflated, and so checked to their end, only in the variable `wanted`.
/// Only its sparse matrices are sure to be in the outline.
MatOutline check_mat5(std::string_view bytes, std::int64_t max_bytes, std::string_view wanted = {});

}  // namespace matstack::detail::toolkit
