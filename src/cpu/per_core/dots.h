// Dot products between the rows of padded matrices.
#pragma once

#include "cpu/lanes/lane_sums.h"
#include "cpu/per_core/padded_matrix.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Calls `store(i, j, conj(row i of v)·(row j of c))`, over the length of `v`.
template <int Rows, int Cols, class T, class Store>
MATSTACK_INLINE void dot_tile(PaddedMatrix<T> v, PaddedMatrix<T> c, Store store) {
  using P = Packed<T>;
  P sums[Rows * Cols] = {};
  // Backwards, or a large entry of R at the top would swallow the small terms below it.
  for (int k = vector_start<T>(v.cols - 1); k >= 0; k -= kLanes<T>) {
    P left[Rows];
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) left[i] = conj(v.vector(i, k));
    MATSTACK_UNROLL
    for (int j = 0; j < Cols; ++j) {
      const P right = c.vector(j, k);
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        sums[i * Cols + j] = add_product(sums[i * Cols + j], left[i], right);
      }
    }
  }
  RealOf<T> totals[Rows * Cols * kParts<T>];
  lane_sums(totals, [&](int k) MATSTACK_INLINE_LAMBDA {
    return (k % kParts<T> == 0 ? real(sums[k / kParts<T>]) : imag(sums[k / kParts<T>])).native;
  });
  MATSTACK_UNROLL
  for (int k = 0; k < Rows * Cols; ++k) {
    if constexpr (kIsComplex<T>) {
      store(k / Cols, k % Cols, T{totals[2 * k], totals[2 * k + 1]});
    } else {
      store(k / Cols, k % Cols, totals[k]);
    }
  }
}

/// dots[j] = conj(x)·(row j of c), over the length of the row `x`.
template <class T>
void dot_rows(T* dots, PaddedMatrix<T> x, PaddedMatrix<T> c);

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
