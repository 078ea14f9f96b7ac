// Pᵀ·A·P = L·Lᴴ for a semidefinite matrix, taking the largest remaining diagonal entry next, as
// LAPACK's pstf2 does. Unlike that, it looks at what is left after the last pivot, so an indefinite
// matrix is a failure.
#pragma once

#include "matstack/detail/cholesky.h"
#include "matstack/detail/lu.h"
#include "matstack/detail/minimum_norm.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
struct PivotedCholesky {
  using V = RealOf<T>;

  /// The matrix in its lower triangle, and then L.
  Tile<T> a;
  /// Row k was the matrix's row order[k].
  VectorView<V> order;
  /// The diagonal of what is left to factor.
  VectorView<V> remaining;
  VectorView<T> work;

  /// A pivot that is not above `relative` times the first ends the factorisation.
  template <AnyTeam Team>
  MATSTACK_INLINE RankAndStatus<V> factor(const Team& team, V relative) const {
    V status = first_failure(mirror_and_check(team, a), select((relative < V(0)) | is_nan(relative),
                                                               V(kStatusNonFinite), V(0)));
    const V exponent = equilibrate_positive_definite(team, a);
    number_in_order(team, order);
    for_each(team, a.rows, [&](int i) { remaining[i] = real(a(i, i)); });
    const V first = largest_magnitude(team, remaining.as_column());
    const V cutoff = relative * first;
    // Rounding can leave far more than the cutoff of a matrix that is semidefinite.
    const V leftover = V(2) * cutoff + first * sqrt(V(Limits<V>::eps));
    V rank(0);
    for (int k = 0; k < a.rows; ++k) {
      choose_pivot(team, k);
      const V square = remaining[k];
      const auto counts = (rank == index_lane<V>(k)) & (square > cutoff);
      rank = rank + select(counts, V(1), V(0));
      const V left = eliminate(team, k, counts, sqrt(select(counts, square, V(1))));
      status = first_failure(status, select(left > leftover, index_lane<V>(k + 1), V(0)));
    }
    clear_above_diagonal(team, a);
    finish_result(team, a, -exponent, status);
    return {rank, status};
  }

 private:
  template <AnyTeam Team>
  MATSTACK_INLINE void choose_pivot(const Team& team, int k) const {
    if (k + 1 == a.rows) return;
    const V partner = index_of_greatest(team, remaining, k, [](V x) { return x; });
    const RowSwap<V> swap(k, partner, k + 1, a.rows);
    swap.apply(team, a);
    swap.apply(team, a.from(k, 0).transposed());
    swap.apply(team, remaining.as_column());
    swap.apply(team, order.as_column());
  }

  /// Makes column k of L, which is zero unless the pivot `counts`. Returns the largest magnitude
  /// that was dropped, or infinity for NaN.
  template <AnyTeam Team>
  MATSTACK_INLINE V eliminate(const Team& team, int k, MaskOf<V> counts, V root) const {
    const VectorView<T> column = a.col(k).from(k);
    for_each(team, k, [&](int j) { work[j] = conj(a(k, j)); });
    if (k > 0) subtract_column_product(team, column, a.from(k, 0), work.head(k));
    const V scale = V(1) / root;
    V dropped(0);
    for_each(team, column.size, [&](int i) {
      dropped = max(dropped, min(V(Limits<V>::infinity), abs1(column[i])));
      column[i] = select(counts, i == 0 ? T(root) : column[i] * scale, constant<T>(0));
      remaining[k + i] = remaining[k + i] - abs2(column[i]);
    });
    return select(counts, V(0), team_max(team, dropped));
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
