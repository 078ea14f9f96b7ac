// Householder reflectors H = I - tau·v·vᴴ, after LAPACK's larfg, larf and larfb. Unlike there, each
// v is a whole row of a matrix, with its leading zeros and its one stored, so no load needs a mask.
#pragma once

#include "cpu/per_core/padded_matrix.h"
#include "kernels/arena.h"
#include "matstack/detail/householder.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Writes to the row `v` the reflector that zeroes the row `x` beyond column `first`. The two may
/// be the same row.
template <class T>
Reflection<T> make_reflector(PaddedMatrix<T> v, PaddedMatrix<T> x, int first);

/// Multiplies each row of `c`, as if it were a column, by I - tau·v·vᴴ. v starts at `first`.
template <class T>
void reflect_rows(PaddedMatrix<T> v, int first, T tau, PaddedMatrix<T> c);

/// c = (I - tau·v·vᴴ)·c, where the row `v` may start anywhere in a vector.
template <class T>
void reflect_columns(PaddedMatrix<T> v, T tau, PaddedMatrix<T> c);

/// Q is their product, in order. Reflector k starts at column k + shift.
template <class T>
struct Reflectors {
  PaddedMatrix<T> vectors;
  const T* taus;
  int shift;
};

/// Applies a panel of reflectors at a time, as matrix products.
template <class T>
class BlockReflector {
 public:
  /// The shape is that of the largest matrix that it will be applied to.
  BlockReflector(int rows, int cols, Arena& arena)
      : columns_(PaddedMatrix<T>::allocate(arena, rows, kPanel<T>)),
        overlaps_(PaddedMatrix<T>::allocate(arena, kPanel<T>, kPanel<T>)),
        weights_(PaddedMatrix<T>::allocate(arena, kPanel<T>, cols)) {}

  /// Multiplies `c` by the panel that starts at reflector `first`, or by its adjoint.
  void apply_panel(const Reflectors<T>& q, int first, bool adjoint, PaddedMatrix<T> c) const;

  /// c = Q·c. Where `c` is the identity, the columns that a panel cannot reach are skipped.
  void apply(const Reflectors<T>& q, PaddedMatrix<T> c, bool is_identity = false) const {
    for (int k = (q.vectors.rows - 1) & -kPanel<T>; k >= 0; k -= kPanel<T>) {
      apply_panel(q, k, /*adjoint=*/false, c.from(0, is_identity ? k : 0));
    }
  }

 private:
  PaddedMatrix<T> columns_;
  PaddedMatrix<T> overlaps_;
  PaddedMatrix<T> weights_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
