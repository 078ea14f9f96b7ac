// Householder QR that takes the longest remaining column next, as LAPACK's geqp3 does. The lengths
// are measured afresh at each step, where LAPACK downdates them, so no cancellation can mislead it.
#pragma once

#include "matstack/detail/householder.h"
#include "matstack/detail/lu.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The sum of the squares down each column, after scaling.
template <AnyTeam Team, class T>
MATSTACK_HD void measure_columns(const Team& team, Tile<T> a, RealOf<T> scale,
                                 VectorView<RealOf<T>> squares) {
  using V = RealOf<T>;
  for_each_block<T>(team, a.cols, [&](int first, MATSTACK_ANY_WIDTH width) {
    constexpr int J = decltype(width)::value;
    V sums[J];
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) sums[j] = V(0);
    for (int i = 0; i < a.rows; ++i) {
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) sums[j] = sums[j] + abs2(a(i, first + j) * scale);
    }
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) squares[first + j] = sums[j];
  });
}

/// As factor_qr(). Column k was the matrix's column order[k]. `squares` has an element for each
/// column. A team may have an overload of its own.
template <AnyTeam Team, class T>
MATSTACK_INLINE void factor_qr_pivoted(const Team& team, Tile<T> a, VectorView<T> taus,
                                       VectorView<RealOf<T>> order, VectorView<RealOf<T>> squares) {
  using V = RealOf<T>;
  number_in_order(team, order);
  for (int k = 0; k < taus.size; ++k) {
    if (k + 1 < a.cols) {
      const Tile<T> rest = a.from(k, k);
      measure_columns(team, rest, V(1), squares.from(k));
      const auto unsafe = is_unsafe_square(largest_magnitude(team, squares.from(k).as_column()));
      if (team.any_of(unsafe)) {
        const V scale = select(unsafe, scale_to_quarter(largest_magnitude(team, rest)), V(1));
        measure_columns(team, rest, scale, squares.from(k));
      }
      const V partner = index_of_greatest(team, squares, k, [](V x) { return x; });
      const RowSwap<V> swap(k, partner, k + 1, a.cols);
      swap.apply(team, a.transposed());
      swap.apply(team, order.as_column());
    }
    const VectorView<T> column = a.col(k).from(k);
    const Reflection<T> reflection = make_reflector(team, column);
    if (team.rank() == 0) {
      column[0] = T(reflection.beta);
      taus[k] = reflection.tau;
    }
    reflect(team, column, conj(reflection.tau), a.from(k, k + 1));
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
