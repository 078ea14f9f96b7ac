// Householder QR of a matrix that is stored transposed, so that vectors run down its columns and a
// narrow one still fills them. A reflector replaces its column, with its zeros and its one stored.
//
// Panels are applied by the UT transform, as in householder.cpp. Within a panel, one pass of dot
// products gives a column's norm, its weights in the later columns and its overlaps with the
// earlier ones. Those products are not scaled, so the caller must check that R is in range.
#pragma once

#include "cpu/per_core/padded_matrix.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class T>
class ColumnQr {
 public:
  static constexpr int kWidth = 8;

  struct Factors {
    /// A row for each column of a square or tall matrix.
    PaddedMatrix<T> columns;
    /// kWidth wide. For each panel, the lower triangle of -Vᴴ·V with -conj(tau) on its diagonal.
    PaddedMatrix<T> overlaps;
  };

  explicit ColumnQr(Arena& arena) : weights_(PaddedMatrix<T>::allocate(arena, kWidth, kGroup)) {}

  /// Writes Rᵀ to `triangle`, and nothing above its diagonal.
  void factor(const Factors& factors, PaddedMatrix<T> triangle) const;

  /// Multiplies each row of `c`, as if it were a column, by Qᴴ.
  void apply_adjoint(const Factors& factors, PaddedMatrix<T> c) const;
  /// The same by Q, where row i is zero beyond element `reach` + i and beyond R's order.
  void apply(const Factors& factors, PaddedMatrix<T> c, int reach) const;

 private:
  /// So many rows stay in the nearest cache between their dot products and their update.
  static constexpr int kGroup = 8;

  /// `c` is zero from element `length` on.
  void apply_panel(const Factors& factors, int first, bool adjoint, PaddedMatrix<T> c,
                   int length) const;

  PaddedMatrix<T> weights_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
