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
/// The entries of `pattern`, holding a copy of other values, of any floating type.
[[nodiscard]] SparseMatrix with_values(const SparseMatrix& pattern, const View& values,
                                       const SparseOptions& options = {});

struct OneHotOptions {
  Context context{};
  DType dtype = DType::float64;
};

/// Row i has a single 1, in column indices[i].
[[nodiscard]] SparseMatrix one_hot(const View& indices, std::int64_t cols,
                                   const OneHotOptions& options = {});

// Other forms

[[nodiscard]] Tensor to_dense(const SparseMatrix& a, const SparseOptions& options = {});
[[nodiscard]] SparseMatrix transpose(const SparseMatrix& a, const SparseOptions& options = {});

// Sums and scaling

[[nodiscard]] Tensor row_sums(const SparseMatrix& a, const SparseOptions& options = {});
[[nodiscard]] Tensor column_sums(const SparseMatrix& a, const SparseOptions& options = {});
/// `factors` is a vector of the matrix's type, with an element for each row, or for each column.
[[nodiscard]] SparseMatrix scale_rows(const SparseMatrix& a, const View& factors,
                                      const SparseOptions& options = {});
[[nodiscard]] SparseMatrix scale_columns(const SparseMatrix& a, const View& factors,
                                         const SparseOptions& options = {});

// Products. Only entries take part, so an absent one times NaN or infinity adds nothing.

struct SparseMatmulOptions {
  Context context{};
  /// These apply to the sparse operand, and together give its adjoint.
  bool transpose = false;
  bool conjugate = false;
};

/// a·b. The dense operand is a vector, a matrix or a stack of matrices. `product` may overlap it.
[[nodiscard]] Tensor matmul(const SparseMatrix& a, const View& b,
                            const SparseMatmulOptions& options = {});
[[nodiscard]] Tensor matmul(const View& a, const SparseMatrix& b,
                            const SparseMatmulOptions& options = {});
void matmul_into(const SparseMatrix& a, const View& b, const MutableView& product,
                 const SparseMatmulOptions& options = {});
void matmul_into(const View& a, const SparseMatrix& b, const MutableView& product,
                 const SparseMatmulOptions& options = {});

/// The elements of a·b at the entries of `pattern`, whose own values and type play no part.
[[nodiscard]] SparseMatrix sampled_matmul(const View& a, const View& b, const SparseMatrix& pattern,
                                          const SparseOptions& options = {});

}  // namespace matstack
