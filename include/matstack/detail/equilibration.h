// Scales a square system into the range in which elimination is safe.
//
// One power of two for the whole matrix guards against overflow. It cannot save a multiplier, which
// is the ratio of two rows, so rows of very different sizes are first made alike, as by LAPACK's
// geequb. Both are rare, and an ordinary matrix is only looked at.
//
// A `Matrix` has rows, cols, (i, j) and set(i, j, value), as a Tile does.
#pragma once

#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Row i of the matrix was multiplied by 2^(exponent + rows[i]). `rows` is empty if all are 0.
template <class V>
struct Equilibration {
  V exponent;
  VectorView<V> rows;
  /// The right-hand sides were multiplied by 2^(rows[i] + sides_exponent).
  V sides_exponent;

  /// By how much the determinant of order n was multiplied.
  [[nodiscard]] MATSTACK_INLINE V determinant_exponent(int n) const {
    V sum = exponent * index_lane<V>(n);
    if (rows.size == 0) return sum;
    for (int i = 0; i < n; ++i) sum = sum + rows[i];
    return sum;
  }
  /// By how much the solution is to be multiplied.
  [[nodiscard]] MATSTACK_INLINE V solution_exponent() const { return exponent - sides_exponent; }
};

/// Whether, in any lane, all of some row is below 1 / kExtreme. The diagonal nearly always says no.
template <class V, AnyTeam Team, class Matrix>
MATSTACK_INLINE bool has_tiny_row(const Team& team, const Matrix& a) {
  const V tiny(1 / kExtreme<V>);
  V found(0);
  for_each(team, a.rows, [&](int i) {
    auto all_tiny = abs_max(a(i, i)) < tiny;
    if (!any(all_tiny)) return;
    for_steps(team, a.cols, [&](int j) {
      if (any(all_tiny)) all_tiny = all_tiny & (abs_max(a(i, j)) < tiny);
    });
    found = select(all_tiny, V(1), found);
  });
  return team.any_of(team_max(team, found) > V(0));
}

/// The exponent of the largest of the n values entry(j) / 2^divisors[j], or 0 if all are zero.
/// `divisors` may be empty.
template <class V, class Entry>
MATSTACK_INLINE V leading_exponent(int n, Entry entry, VectorView<V> divisors) {
  const V none(-8 * Limits<V>::max_exponent);
  V most = none;
  for (int j = 0; j < n; ++j) {
    const V size = abs_max(entry(j));
    const V exponent = exponent_of(size) - (divisors.size > 0 ? divisors[j] : V(0));
    most = select(size > V(0), max(most, exponent), most);
  }
  return select(most == none, V(0), most);
}

/// Scales rows that are so small beside the others that a multiplier could underflow. Returns
/// whether there are any.
///
/// A sparse row may be small only because its columns are, and scaling it would then spoil the
/// choice of pivots. So two scalings are weighed: rows and then columns to a largest entry of 1, or
/// columns and then rows. The better leaves the larger determinant. Only its rows' part is applied.
template <AnyTeam Team, class Matrix, class V>
MATSTACK_HD bool equalise_rows(const Team& team, const Matrix& a, Tile<V> work) {
  constexpr int kWideSpread = Limits<V>::max_exponent / 2;
  constexpr int kClearGain = 8;
  const int n = a.rows;
  const VectorView<V> rows = work.row(0);
  const VectorView<V> cols = work.row(1);
  const auto of_row = [&](int i, VectorView<V> divisors) {
    return leading_exponent<V>(
        n, [&](int j) { return a(i, j); }, divisors);
  };
  const auto of_col = [&](int j, VectorView<V> divisors) {
    return leading_exponent<V>(
        n, [&](int i) { return a(i, j); }, divisors);
  };

  V top(-Limits<V>::max_exponent);
  V bottom(Limits<V>::max_exponent);
  for_each(team, n, [&](int i) {
    rows[i] = of_row(i, {});
    cols[i] = of_col(i, {});
    top = max(top, rows[i]);
    bottom = min(bottom, rows[i]);
  });
  top = team_max(team, top);
  // An infinity leaves no range to protect.
  const auto uneven =
      (top - team_min(team, bottom) > V(kWideSpread)) & !(top > V(Limits<V>::max_exponent));
  if (!team.any_of(uneven)) return false;

  V gain(0);
  V deepest(0);
  V width(0);
  for_each(team, n, [&](int i) {
    const V depth = of_row(i, cols);
    gain = gain + (cols[i] + depth) - (rows[i] + of_col(i, rows));
    deepest = min(deepest, depth);
    for (int j = 0; j < n; ++j) {
      const V size = abs_max(a(i, j));
      width = select(size > V(0), max(width, rows[i] - exponent_of(size)), width);
    }
  });
  const auto rows_first = uneven & (team_sum(team, gain) > V(kClearGain));
  const auto cols_first = uneven & (team_min(team, deepest) < V(-kWideSpread));
  if (!team.any_of(rows_first | cols_first)) return false;
  // Rows of one size are centred as the widest needs. The others are only lifted to their columns.
  const V size = min(half_exponent(team_max(team, width)), V(kMostSafeExponent<V>));
  for_each(team, n, [&](int i) {
    rows[i] = select(rows_first, size - rows[i], select(cols_first, -of_row(i, cols), V(0)));
    for_steps(team, n, [&](int j) { a.set(i, j, times_power_of_two(a(i, j), rows[i])); });
  });
  return true;
}

/// Multiplies row i of `b` by 2^exponents[i], and all by one more power of two that centres the
/// result. Returns that one's exponent, which is 0 where all the others are.
template <AnyTeam Team, class Matrix, class V>
MATSTACK_HD V scale_rows(const Team& team, const Matrix& b, VectorView<V> exponents) {
  V reach(0);
  for_each(team, b.rows, [&](int i) { reach = max(reach, abs(exponents[i])); });
  const auto wanted = team_max(team, reach) > V(0);
  if (!team.any_of(wanted)) return V(0);

  V least(8 * Limits<V>::max_exponent);
  V most = -least;
  for_each(team, b.rows, [&](int i) {
    for (decltype(b.cols) j = 0; j < b.cols; ++j) {
      const V size = abs_max(b(i, j));
      least = select(size > V(0), min(least, exponent_of(size) + exponents[i]), least);
      most = select(size > V(0), max(most, exponent_of(size) + exponents[i]), most);
    }
  });
  most = team_max(team, most);
  const V centring = -half_exponent(team_min(team, least) + most);
  const V overall = select(wanted, min(centring, V(kMostSafeExponent<V>) - most), V(0));
  for_each(team, b.rows, [&](int i) {
    for_steps(team, b.cols, [&](decltype(b.cols) j) {
      b.set(i, j, times_power_of_two(b(i, j), exponents[i] + overall));
    });
  });
  return overall;
}

/// The part of equilibrate_system() that few matrices need.
template <AnyTeam Team, class T>
MATSTACK_HD Equilibration<RealOf<T>> equilibrate_extreme_system(const Team& team, Tile<T> a,
                                                                Tile<T> b, Tile<RealOf<T>> work) {
  using V = RealOf<T>;
  const bool by_rows = work.cols > 0 && equalise_rows(team, a, work);
  const VectorView<V> rows = work.row(0);
  const V sides_exponent = by_rows && b.rows > 0 ? scale_rows(team, b, rows) : V(0);
  return {equilibrate(team, a), rows.head(by_rows ? a.rows : 0), sides_exponent};
}

/// Scales `a`, and the rows of `b` to match. `b` may have no rows. `work` is from
/// equilibration_work(), of order 0 if the factors must be those of `a` itself.
template <AnyTeam Team, class T>
MATSTACK_INLINE Equilibration<RealOf<T>> equilibrate_system(const Team& team, Tile<T> a, Tile<T> b,
                                                            Tile<RealOf<T>> work) {
  using V = RealOf<T>;
  Equilibration<V> scaling{V(0), work.row(0).head(0), V(0)};
  if (team.any_of(is_extreme(largest_magnitude(team, a))) || has_tiny_row<V>(team, a))
    scaling = equilibrate_extreme_system(team, a, b, work);
  // A pointer that came out of the branch would keep nvcc from holding the tiles in registers.
  scaling.rows.data = work.data;
  return scaling;
}

/// Turns the scaled matrix's inverse into the given one's. Column j is the one for row origin(j).
template <AnyTeam Team, class T, class Origin>
MATSTACK_INLINE void unscale_inverse(const Team& team, Tile<T> x,
                                     const Equilibration<RealOf<T>>& scaling, Origin origin) {
  if (scaling.rows.size == 0) return rescale(team, x, scaling.exponent);
  for_each(team, x, [&](int i, int j) {
    x(i, j) = times_power_of_two(x(i, j), scaling.exponent + scaling.rows[origin(j)]);
  });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
