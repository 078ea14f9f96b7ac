// Triangular solves on tiles, as by BLAS's trsm. They divide safely by tiny and huge pivots.
#pragma once

#include "matstack/detail/products.h"
#include "matstack/detail/range.h"
#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

enum class Diagonal { stored, unit };

/// b = l⁻¹·b, reading only the lower triangle.
template <AnyTeam Team, class T>
MATSTACK_HD void solve_lower(const Team& team, Tile<T> l, Diagonal diagonal, Tile<T> b) {
  const bool unit = diagonal == Diagonal::unit;
  // Many right-hand sides are shared out by column. With few, that would leave members idle, or on
  // a CPU leave one long chain of dependent additions.
  const bool by_column = b.cols > 2 && 4 * b.cols >= team.size();
  const auto solved = [&](int k, T entry) {
    return unit ? entry : Divisor<T>(l(k, k)).divide(entry);
  };
  if (by_column) {
    for (int k = 0; k < l.rows; ++k) {
      subtract_row_product(team, b.row(k), l.row(k).head(k), b);
      if (unit) continue;
      const Divisor<T> pivot(l(k, k));
      for_each(team, b.cols, [&](int j) { b(k, j) = pivot.divide(b(k, j)); });
    }
    return;
  }
  for (int j = 0; j < b.cols; ++j) {
    const VectorView<T> x = b.col(j);
    for (int k = 0; k + 1 < l.rows; ++k) {
      team.sync();
      const T factor = solved(k, x[k]);
      for (int i = k + 1 + team.rank(); i < l.rows; i += team.size()) {
        x[i] = sub_product(x[i], l(i, k), factor);
      }
    }
    for_each(team, unit ? 0 : l.rows, [&](int k) { x[k] = solved(k, x[k]); });
  }
}

/// b = u⁻¹·b, reading only the upper triangle.
template <AnyTeam Team, class T>
MATSTACK_INLINE void solve_upper(const Team& team, Tile<T> u, Diagonal diagonal, Tile<T> b) {
  solve_lower(team, u.reversed(), diagonal, b.upside_down());
}

/// A way to run solve_lower(). The GPU has a blocked one of the same form.
struct PlainSubstitution {
  template <AnyTeam Team, class T>
  MATSTACK_INLINE static void solve_lower(const Team& team, Tile<T> l, Diagonal diagonal,
                                          Tile<T> b) {
    detail::solve_lower(team, l, diagonal, b);
  }
};

/// Solves with the lower triangle of `factors`, and then with the upper one.
template <class Method, AnyTeam Team, class T>
MATSTACK_INLINE void solve_lower_and_upper(const Method& method, const Team& team, Tile<T> factors,
                                           Diagonal lower, Diagonal upper, Tile<T> b) {
  MATSTACK_NO_UNROLL
  for (int half = 0; half < 2; ++half) {
    method.solve_lower(team, factors, half == 0 ? lower : upper, b);
    factors = factors.reversed();
    b = b.upside_down();
  }
}

/// The position, counted from 1, of the first element for which `is_bad(i)` holds; or 0.
template <class V, AnyTeam Team, class Test>
MATSTACK_INLINE V first_position(const Team& team, int count, Test is_bad) {
  const V none = index_lane<V>(count + 1);
  V first = none;
  for_each(team, count,
           [&](int i) { first = min(first, select(is_bad(i), index_lane<V>(i + 1), none)); });
  first = team_min(team, first);
  return select(first == none, V(0), first);
}

/// The first zero on the diagonal. A matrix that holds a NaN passes it on, and is no failure.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> zero_pivot_status(const Team& team, Tile<T> factors) {
  using V = RealOf<T>;
  const VectorView<T> diagonal = factors.diagonal();
  const V status =
      first_position<V>(team, diagonal.size, [&](int i) { return is_zero(diagonal[i]); });
  return team.any_of(status > V(0)) ? select(has_nan(team, factors), V(0), status) : status;
}

/// x = a⁻¹·x for a triangular `a`, which is destroyed, as by LAPACK's trtrs. If `inverts`, x
/// becomes a⁻¹ instead. Returns the status.
template <class Method, AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> solve_triangular(const Method& method, const Team& team, Tile<T> a,
                                           bool upper, Diagonal diagonal, bool inverts, Tile<T> x) {
  if (inverts) set_identity(team, x);
  const Tile<T> lower = upper ? a.reversed() : a;
  clear_above_diagonal(team, lower);
  if (diagonal == Diagonal::unit) for_each(team, a.rows, [&](int i) { a(i, i) = constant<T>(1); });
  const RealOf<T> exponent = equilibrate(team, a) - equilibrate(team, x);
  method.solve_lower(team, lower, Diagonal::stored, upper ? x.upside_down() : x);
  if (inverts) clear_above_diagonal(team, upper ? x.transposed() : x);
  const RealOf<T> status = zero_pivot_status(team, a);
  finish_result(team, x, exponent, status);
  return status;
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
