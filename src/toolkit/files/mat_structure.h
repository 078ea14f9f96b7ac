// Checks on a MAT-file's structure, made before matio sees it. In version 5, matio trusts the sizes
// that a file states, and gives whatever its buffers held for the part that is missing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace matstack::detail::toolkit {

/// Fails if structs and cells are this deep, since matio recurses into them.
void require_shallow(int depth, const std::string& place);

/// Whether the file is of version 7.3, and not 5. Fails if it is neither.
bool is_hdf5_mat(std::string_view bytes);

/// Checks that each element of a version 5 file fits where it is, and holds what its shape says.
/// Compressed numbers are inflated, and so checked to their end, only in the variable `wanted`.
/// Returns the count of variables.
std::size_t check_mat5(std::string_view bytes, std::string_view wanted = {});

}  // namespace matstack::detail::toolkit
