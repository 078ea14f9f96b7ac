// Checks on a MAT-file of version 7.3, made through HDF5 before matio sees it.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "toolkit/files/matio_session.h"

namespace matstack::detail::toolkit {

/// MATLAB's class for each variable and field, by names such as "s.x". matio drops the last letter
/// of a class that h5py wrote.
using MatClasses = std::map<std::string, std::string>;

/// Checks what matio follows or allocates unasked: that structs and cells come to an end, and that
/// cells and sparse matrices claim no more than their bytes in the file can hold.
MatClasses check_mat73(const std::filesystem::path& path, std::size_t file_bytes,
                       const MatioSession& session);

}  // namespace matstack::detail::toolkit
