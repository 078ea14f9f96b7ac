// P·A = L·U with row pivoting, and what follows from it: LAPACK's getrf, getrs and gesv.
//
// The order is Crout's, so that each element is summed in a register and stored once. Unlike in
// LAPACK, a matrix that could overflow or underflow is scaled first.
#pragma once

#include "matstack/detail/determinant.h"
#include "matstack/detail/equilibration.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/swap.h"
#include "matstack/detail/unrolled_lu.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Factors `a` in place, in Crout's order. Any columns after the leading square may be right-hand
/// sides, and come out multiplied by L⁻¹·P. `on_swap(k, partner, swap)` hears of each step's swap.
template <AnyTeam Team, class T, class OnSwap>
MATSTACK_INLINE void factor_lu(const Team& team, Tile<T> a, bool pivot, OnSwap on_swap) {
  using V = RealOf<T>;
  const int n = a.rows;
  for (int k = 0; k < min(n, a.cols); ++k) {
    const VectorView<T> column = a.col(k);
    if (k > 0) subtract_column_product(team, column.from(k), a.from(k, 0), column.head(k));
    if (pivot && k + 1 < n) {
      const V partner = index_of_greatest(team, column, k, [](T x) { return abs1(x); });
      const RowSwap<V> swap(k, partner, k + 1, n);
      swap.apply(team, a);
      on_swap(k, partner, swap);
    }
    if (k + 1 < n) {
      const Eliminator<T> eliminator(column[k]);
      const VectorView<T> below = column.from(k + 1);
      for_each(team, below.size, [&](int i) { below[i] = eliminator.multiplier(below[i]); });
    }
    if (k > 0) subtract_row_product(team, a.row(k).from(k + 1), a.row(k).head(k), a.from(0, k + 1));
  }
}

template <AnyTeam Team, class V>
MATSTACK_INLINE void number_in_order(const Team& team, VectorView<V> indices) {
  for_each(team, indices.size, [&](int i) { indices[i] = index_lane<V>(i); });
}

/// b = P·b, or `backwards` Pᵀ·b.
template <AnyTeam Team, class T>
MATSTACK_INLINE void apply_swaps(const Team& team, VectorView<RealOf<T>> swaps, Tile<T> b,
                                 bool backwards) {
  // A member takes a column through all the swaps, so they need no sync between them.
  const bool by_column = LaneTraits<RealOf<T>>::lanes == 1;
  for_each(team, by_column ? b.cols : 1, [&](int j) {
    for (int step = 0; step < swaps.size; ++step) {
      const int k = backwards ? swaps.size - 1 - step : step;
      RowSwap<RealOf<T>>(k, swaps[k], 0, swaps.size)
          .apply(Solo{}, by_column ? b.col(j).as_column() : b);
    }
  });
}

template <class T>
MATSTACK_INLINE Determinant<T> determinant_of(Tile<T> lu, VectorView<RealOf<T>> swaps,
                                              const Equilibration<RealOf<T>>& scaling) {
  Determinant<T> product(-scaling.determinant_exponent(lu.rows));
  for (int k = 0; k < lu.rows; ++k) product.multiply(lu(k, k), swaps[k] > index_lane<RealOf<T>>(k));
  return product;
}

/// Each function starts from the matrix in `a`, and destroys it. A constant N needs a team of one.
template <class T, int N = kDynamic>
struct Lu {
  using V = RealOf<T>;

  Tile<T, N, N> a;
  /// Step k swapped rows k and swaps[k]. solve() needs none, nor does an unrolled invert().
  VectorView<V> swaps;
  /// For equilibrate_system().
  Tile<V> work;

  /// Leaves the scaled matrix's factors, as LAPACK lays them out, and scales the rows of `b` alike.
  template <AnyTeam Team>
  MATSTACK_INLINE Equilibration<V> factor(const Team& team, bool pivoting, Tile<T> b = {}) const {
    const Equilibration<V> scaling = equilibrate_system(team, a, b, work);
    if constexpr (N == kDynamic) {
      number_in_order(team, swaps);
      factor_lu(team, a, pivoting, [&](int k, V partner, const RowSwap<V>&) {
        if (team.rank() == 0) swaps[k] = partner;
      });
      team.sync();
    } else {
      const UnrolledLu<T, N> factors(a, pivoting);
      MATSTACK_UNROLL
      for (int i = 0; i < N * N; ++i) a(i / N, i % N) = factors.lu[i / N][i % N];
      MATSTACK_UNROLL
      for (int k = 0; k < N; ++k) swaps[k] = factors.swaps[k];
    }
    return scaling;
  }

  /// b = a⁻¹·b. Returns the status. Unless N is a constant, `b` must be the columns that follow a's
  /// in one tile, since it is carried through the elimination.
  template <AnyTeam Team>
  MATSTACK_INLINE V solve(const Team& team, bool pivoting, Tile<T> b) const {
    // A team of one has the longer inner loop along a column.
    const V b_exponent = equilibrate(team, N == kDynamic ? b : b.transposed());
    const V exponent = equilibrate_system(team, a, b, work).solution_exponent() - b_exponent;
    V status;
    if constexpr (N == kDynamic) {
      factor_lu(team, a.head(a.rows, a.cols + b.cols), pivoting, [](int, V, const RowSwap<V>&) {});
      solve_upper(team, a, Diagonal::stored, b);
      status = zero_pivot_status(team, a);
    } else {
      const UnrolledLu<T, N> factors(a, pivoting);
      MATSTACK_NO_UNROLL
      for (int j = 0; j < b.cols; ++j) {
        T x[N];
        MATSTACK_UNROLL
        for (int i = 0; i < N; ++i) x[i] = b(i, j);
        factors.permute(x);
        factors.substitute(x, b.col(j));
      }
      status = factors.status();
    }
    finish_result(team, b, exponent, status);
    return status;
  }

  /// Solves against the identity, which makes a·x - I small, as NumPy's inverse does. Returns the
  /// status. If N is a constant, `x` may be `a`.
  template <AnyTeam Team>
  MATSTACK_INLINE V invert(const Team& team, bool pivoting, Tile<T> x) const {
    const Equilibration<V> scaling = equilibrate_system(team, a, {}, work);
    const auto unit = [](V origin, int j) {
      return T(select(origin == index_lane<V>(j), V(1), V(0)));
    };
    V status;
    if constexpr (N == kDynamic) {
      const VectorView<V> origins = swaps;
      number_in_order(team, origins);
      factor_lu(team, a, pivoting,
                [&](int, V, const RowSwap<V>& swap) { swap.apply(team, origins.as_column()); });
      for_each(team, x, [&](int i, int j) { x(i, j) = unit(origins[i], j); });
      solve_lower(team, a, Diagonal::unit, x);
      solve_upper(team, a, Diagonal::stored, x);
      status = zero_pivot_status(team, a);
    } else {
      const UnrolledLu<T, N> factors(a, pivoting);
      V origins[N];
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) origins[i] = index_lane<V>(i);
      factors.permute(origins);
      for (int j = 0; j < N; ++j) {
        T column[N];
        MATSTACK_UNROLL
        for (int i = 0; i < N; ++i) column[i] = unit(origins[i], j);
        factors.substitute(column, x.col(j));
      }
      status = factors.status();
    }
    unscale_inverse(team, x, scaling, [](int j) { return j; });
    blank_if_failed(team, x, status);
    return status;
  }
};

/// Finds the first index that is out of range, and makes them all safe to use.
template <AnyTeam Team, class V>
MATSTACK_INLINE V check_swaps(const Team& team, VectorView<V> swaps) {
  const V last = index_lane<V>(swaps.size - 1);
  return first_position<V>(team, swaps.size, [&](int k) {
    const V given = swaps[k];
    swaps[k] = min(last, max(V(0), given));
    return !(swaps[k] == given);
  });
}

/// Factors that were made elsewhere, and so may hold anything.
template <class T>
struct GivenLu {
  using V = RealOf<T>;

  /// For the adjoint system, these are Uᴴ below the diagonal and the unit Lᴴ above it.
  Tile<T> lu;
  VectorView<V> swaps;
  /// The exponents by which the matrix's rows were multiplied, or none.
  VectorView<V> rows;

  /// b = a⁻¹·b, or a⁻ᴴ·b. Returns the status, for which a swap out of range is a zero pivot.
  template <class Method, AnyTeam Team>
  MATSTACK_INLINE V solve(const Method& method, const Team& team, bool adjoint, Tile<T> b) const {
    const V status = first_failure(check_swaps(team, swaps), zero_pivot_status(team, lu));
    V exponent = equilibrate_u(team, adjoint ? lu.transposed() : lu) - equilibrate(team, b);
    if (rows.size > 0) exponent = exponent - scale_rows(team, b, rows);

    if (!adjoint) apply_swaps(team, swaps, b, /*backwards=*/false);
    solve_lower_and_upper(method, team, lu, adjoint ? Diagonal::stored : Diagonal::unit,
                          adjoint ? Diagonal::unit : Diagonal::stored, b);
    if (adjoint) apply_swaps(team, swaps, b, /*backwards=*/true);
    finish_result(team, b, exponent, status);
    return status;
  }

 private:
  /// L has no scale of its own, so U's diagonal decides, and only U is scaled.
  template <AnyTeam Team>
  MATSTACK_INLINE static V equilibrate_u(const Team& team, Tile<T> factors) {
    const V exponent = equilibrate(team, factors.diagonal().as_column());
    if (team.any_of(!is_zero(exponent))) {
      for_each(team, factors, [&](int i, int j) {
        if (j > i) factors(i, j) = times_power_of_two(factors(i, j), exponent);
      });
    }
    return exponent;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
