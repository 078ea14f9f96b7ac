// Least squares for a matrix of any rank, with the answer of LAPACK's gelss.
//
// QR comes first. If its triangle is provably far from the cutoff, nothing would be cut, and
// substitution gives the same answer as the SVD for a fraction of the work.
#pragma once

#include "matstack/detail/qr.h"
#include "matstack/detail/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Without the cap, a long regression in float32 would lose every singular value.
template <RealScalar R>
MATSTACK_INLINE R default_rtol(int longer_side) {
  return min(static_cast<R>(longer_side) * Limits<R>::eps, sqrt(Limits<R>::eps));
}

/// Of descending `values`, those that are not above this count as zero.
template <class V>
MATSTACK_INLINE V cutoff_of(VectorView<V> values, V rtol) {
  return max(V(0), rtol * values[0]);
}

template <class V>
MATSTACK_INLINE V count_above(VectorView<V> values, V cutoff) {
  V count(0);
  for (int i = 0; i < values.size; ++i) count = count + select(values[i] > cutoff, V(1), V(0));
  return count;
}

/// A tolerance that is negative or NaN fails its matrix.
template <class V>
MATSTACK_INLINE V tolerance_status(V rtol) {
  return select((rtol < V(0)) | is_nan(rtol), V(kStatusNonFinite), V(0));
}

template <class V>
struct RankAndStatus {
  /// -1 for a matrix that failed.
  V rank;
  V status;
};

template <class T, class Factors = Svd<T>>
struct MinimumNorm {
  using V = RealOf<T>;

  LeastSquares<T> system;
  /// Square, of the system's order.
  Factors svd;
  /// With that many rows, and a column for each right-hand side.
  Tile<T> projected;

  /// Leaves the solution in system.x().
  template <AnyTeam Team>
  MATSTACK_INLINE RankAndStatus<V> solve(const Team& team, V rtol) const {
    auto [exponent, status] = normalise(team, system.tall());
    status = first_failure(status, tolerance_status(rtol));
    status = select(has_non_finite(team, system.b()), V(kStatusNonFinite), status);
    exponent = exponent - equilibrate(team, system.b());
    system.reduce(team);

    V rank = index_lane<V>(system.order());
    const auto doubtful = !is_clear_of_cutoff(team, rtol);
    const Tile<T> y = system.sides();
    SvdOutcome<V> outcome{V(0), V(0), V(0)};
    if (team.any_of(doubtful)) {
      outcome = svd.decompose_scaled(team);
      multiply<Update::assign, Conjugate::left>(team, projected, svd.u.transposed(), y);
    }
    solve_lower(team, system.triangle(), Diagonal::stored, y);
    if (team.any_of(doubtful)) {
      const V cutoff = cutoff_of(svd.values(), rtol);
      rank = select(doubtful, count_above(svd.values(), cutoff), rank);
      replace_with_cut_solution(team, y, cutoff, doubtful);
      status = first_failure(status, select(doubtful, outcome.status, V(0)));
      exponent = exponent + select(doubtful, outcome.exponent, V(0));
    }
    system.expand(team);
    finish_result(team, system.x(), exponent, status);
    return {select(is_zero(status), rank, V(-1)), status};
  }

 private:
  /// The Frobenius norms of the triangle and its inverse bound its condition from above. Leaves the
  /// triangle as the SVD's input.
  template <AnyTeam Team>
  MATSTACK_INLINE MaskOf<V> is_clear_of_cutoff(const Team& team, V rtol) const {
    const Tile<T> l = svd.input();
    const Tile<T> stored = system.triangle();
    for_each(team, l, [&](int i, int j) { l(i, j) = j <= i ? stored(i, j) : constant<T>(0); });
    set_identity(team, svd.vh);
    solve_lower(team, l, Diagonal::stored, svd.vh);
    const auto norm = [&](Tile<T> tile) {
      return sqrt(fold(
          team, tile, V(0), [](T x) { return abs2(x); }, [](V x, V y) { return x + y; }));
    };
    // Beyond 1/eps the computed inverse proves nothing, whatever the cutoff.
    return norm(l) * norm(svd.vh) * max(V(Limits<V>::eps), rtol) < V(0.25);
  }

  /// y = V·S⁺·projected, in the chosen lanes.
  template <AnyTeam Team>
  MATSTACK_INLINE void replace_with_cut_solution(const Team& team, Tile<T> y, V cutoff,
                                                 MaskOf<V> chosen) const {
    const VectorView<V> s = svd.values();
    for_each(team, s.size, [&](int i) {
      // Multiplying by zero, rather than storing it, lets a NaN in b reach all of x.
      const V factor = select(s[i] > cutoff, V(1) / s[i], V(0));
      for (int j = 0; j < y.cols; ++j) projected(i, j) = projected(i, j) * factor;
    });
    for_each(team, y, [&](int i, int j) {
      T sum = constant<T>(0);
      for (int k = 0; k < s.size; ++k) sum = add_product(sum, conj(svd.vh(k, i)), projected(k, j));
      y(i, j) = select(chosen, sum, y(i, j));
    });
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
