// What the solvers share: right-hand sides, and the check of a triangular factor.
#pragma once

#include "cpu/per_core/products.h"
#include "cpu/per_core/transfer.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// The first zero on the diagonal. A matrix that holds a NaN passes it on, and is no failure.
template <class T>
int zero_pivot_status(PaddedMatrix<T> factors) {
  for (int k = 0; k < factors.rows; ++k) {
    if (is_zero(factors(k, k))) return has_nan(factors.tile()) ? 0 : k + 1;
  }
  return 0;
}

template <class T>
MATSTACK_INLINE void swap_rows(PaddedMatrix<T> matrix, int i, int partner) {
  for (int j = 0; j < matrix.cols; j += kLanes<T>) {
    const Packed<T> held = matrix.vector(i, j);
    matrix.set_vector(i, j, matrix.vector(partner, j));
    matrix.set_vector(partner, j, held);
  }
}

/// Each column is a problem of its own, and so is scaled on its own.
template <class T>
class RightHandSides {
 public:
  using V = Pack<RealOf<T>>;

  RightHandSides(int rows, int cols, Arena& arena)
      : x_(PaddedMatrix<T>::allocate(arena, rows, cols)),
        exponents_(arena.vector<V>(x_.tile().cols)) {}
  RightHandSides(const Operand& x, Arena& arena)
      : RightHandSides(extent(x.rows), extent(x.cols), arena) {}

  /// An absent `b` is the identity, and a short one gets zeros below it. The solution is to replace
  /// the top of the matrix.
  [[nodiscard]] PaddedMatrix<T> load(const BatchIndex& batch_index, const Operand& b) const {
    if (b.present()) {
      batch_index.load(x_.row_range(0, extent(b.rows)), b);
      clear(x_.from(extent(b.rows), 0));
    } else {
      set_identity(x_);
    }
    for (int v = 0; v < exponents_.size; ++v) {
      exponents_[v] = b.present() ? detail::equilibrate(Solo{}, columns(v)) : V(0);
    }
    return x_;
  }

  /// Undoes the columns' scaling, and that of a system whose matrix was multiplied by 2^exponent.
  void store(const BatchIndex& batch_index, const Operand& x, RealOf<T> exponent,
             int status) const {
    for (int v = 0; v < exponents_.size; ++v) {
      detail::rescale(Solo{}, columns(v), V(exponent) - exponents_[v]);
    }
    batch_index.store(x, x_.row_range(0, extent(x.rows)), status);
  }

 private:
  [[nodiscard]] Tile<V> columns(int vector) const { return x_.tile().col(vector).as_column(); }

  PaddedMatrix<T> x_;
  VectorView<V> exponents_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
