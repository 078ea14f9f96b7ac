// The arrays of a sparse matrix, as the library handles them.
#pragma once

#include <cstdint>
#include <utility>

#include "matstack/toolkit/sparse.h"

namespace matstack::detail::toolkit {

struct SparseAccess {
  /// From contiguous arrays that are known to be valid.
  static SparseMatrix adopt(Tensor row_offsets, Tensor column_indices, Tensor values,
                            std::int64_t cols) {
    return {std::move(row_offsets), std::move(column_indices), std::move(values), cols};
  }

  static SparseMatrix with_pattern(const SparseMatrix& pattern, Tensor values) {
    return {pattern.row_offsets(), pattern.column_indices(), std::move(values), pattern.cols()};
  }
};

/// The elements of a contiguous array, as the kernels' type T.
template <class T>
const T* elements_of(const View& array) {
  return static_cast<const T*>(array.raw_data());
}
template <class T>
T* elements_of(const MutableView& array) {
  return static_cast<T*>(array.raw_data());
}

template <class T>
struct CompressedRows {
  std::int64_t rows;
  std::int64_t cols;
  const std::int64_t* offsets;
  const std::int64_t* columns;
  const T* values;

  static CompressedRows of(const SparseMatrix& a) {
    return {a.rows(), a.cols(), a.row_offsets().data<std::int64_t>(),
            a.column_indices().data<std::int64_t>(), elements_of<T>(a.values())};
  }
};

}  // namespace matstack::detail::toolkit
