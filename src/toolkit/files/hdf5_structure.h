// Checks on a MAT-file of version 7.3, made through HDF5 before matio sees it.
#pragma once

#include <cstdint>
#include <filesystem>

#include "toolkit/files/mat_outline.h"
#include "toolkit/files/matio_session.h"

namespace matstack::detail::toolkit {

/// Checks what matio follows or allocates unasked: that structs and cells come to an end, and that
/// cells and sparse matrices claim no more than their bytes in the file can hold.
MatOutline check_mat73(const std::filesystem::path& path, std::size_t file_bytes,
                       std::int64_t max_bytes, const MatioSession& session);

}  // namespace matstack::detail::toolkit
