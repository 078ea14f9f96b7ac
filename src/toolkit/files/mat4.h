// MAT-files of version 4, in which a variable is five int32, a name and a matrix.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "toolkit/files/encoding.h"
#include "toolkit/files/stored.h"

namespace matstack::detail::toolkit {

/// A sparse matrix is a table, whose columns are its entries' rows, columns, real parts and perhaps
/// imaginary parts. The table's last row has the matrix's shape.
struct Mat4Variable {
  std::endian order = std::endian::little;
  Encoding encoding = Encoding::float64;
  bool is_sparse = false;
  bool is_complex = false;
  /// Of the matrix, and not of its table.
  Dims shape{};
  std::int64_t table_rows = 0;
  const char* data = nullptr;
};

/// Checks that each variable is whole, which matio does not. They point into `bytes`.
std::vector<Mat4Variable> check_mat4(std::string_view bytes, std::int64_t max_bytes);

/// matio takes the entries to be in order of their columns, and SciPy writes them in any order.
Entries read_mat4_sparse(const Mat4Variable& variable, const ReadOptions& options,
                         const std::string& place);

}  // namespace matstack::detail::toolkit
