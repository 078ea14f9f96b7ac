// Sparse matrices, in compressed sparse rows (CSR).
//
// Values have one of the four floating types. Indices count from 0, and may be given as int32 or
// int64. All arrays of a call are on one device, and may have any strides.
#pragma once

#include <cstdint>

#include "matstack/context.h"
#include "matstack/tensor.h"
#include "matstack/types.h"
#include "matstack/view.h"

namespace matstack {

namespace detail::toolkit {
struct SparseAccess;
}

/// Row i has the entries from row_offsets()[i] up to row_offsets()[i + 1], and their columns
/// strictly ascend. An entry may hold a zero. Like a Tensor's copies, a matrix's share its memory.
class SparseMatrix {
 public:
  /// Copies the three arrays, and throws ArgumentError unless they are as described above.
  SparseMatrix(const View& row_offsets, const View& column_indices, const View& values,
               std::int64_t rows, std::int64_t cols, const Context& context = {});
  /// A copy of `source` on `device`.
  SparseMatrix(const SparseMatrix& source, Device device, const Context& context = {});

  [[nodiscard]] std::int64_t rows() const { return row_offsets_.shape()[0] - 1; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  /// The count of entries.
  [[nodiscard]] std::int64_t nonzeros() const { return values_.shape()[0]; }
  [[nodiscard]] DType dtype() const { return values_.dtype(); }
  [[nodiscard]] Device device() const { return values_.device(); }

  /// These two are int64 and contiguous. Do not write to them: matrices of one pattern share them.
  [[nodiscard]] const Tensor& row_offsets() const { return row_offsets_; }
  [[nodiscard]] const Tensor& column_indices() const { return column_indices_; }
  /// Contiguous, and free to be written.
  [[nodiscard]] const Tensor& values() const { return values_; }

 private:
  friend struct detail::toolkit::SparseAccess;
  SparseMatrix(Tensor row_offsets, Tensor column_indices, Tensor values, std::int64_t cols);

  Tensor row_offsets_;
  Tensor column_indices_;
  Tensor values_;
  std::int64_t cols_;
};

struct SparseOptions {
  Context context{};
};

// Making

/// The triplets may come in any order. Those of one position are summed, in the order given.
[[nodiscard]] SparseMatrix sparse_from_triplets(const View& row_indices, const View& column_indices,
                                                const View& values, std::int64_t rows,
                                                std::int64_t cols,
                                                const SparseOptions& options = {});
/// Keeps the elements that are not zero, NaN among them.
[[nodiscard]] SparseMatrix sparse_from_dense(const View& matrix, const SparseOptions& options = {});
[[nodiscard]] Tensor to_dense(const SparseMatrix& a, const SparseOptions& options = {});
[[nodiscard]] SparseMatrix transpose(const SparseMatrix& a, const SparseOptions& options = {});

}  // namespace matstack
