// Elimination with row pivoting within the bands: LAPACK's gbsv and gtsv. The right-hand sides are
// carried along, so the swaps are not kept. Unlike in LAPACK, a system that could overflow or
// underflow is scaled first.
#pragma once

#include "matstack/detail/pivot.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// As zero_pivot_status(), for factors in any storage.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> band_status(const Team& team, VectorView<T> pivots, Tile<T> storage) {
  using V = RealOf<T>;
  const V status = first_position<V>(team, pivots.size, [&](int i) { return is_zero(pivots[i]); });
  return team.any_of(status > V(0)) ? select(has_nan(team, storage), V(0), status) : status;
}

template <class T>
struct BandedSystem {
  using V = RealOf<T>;

  /// Row j has the band's part of column j, after room for the `below` diagonals that swaps fill.
  Tile<T> storage;
  Tile<T> b;
  int below;

  /// Where the bands are to be loaded, in LAPACK's layout.
  [[nodiscard]] MATSTACK_INLINE Tile<T> bands() const {
    return storage.from(0, below).transposed();
  }

  /// Replaces `b` with x, and returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V solve(const Team& team) const {
    const int n = storage.rows;
    const int reach = storage.cols - 1 - below;
    for_each(team, storage, [&](int j, int place) {
      const int i = j + place - reach;
      if (place < below || i < 0 || i >= n) storage(j, place) = constant<T>(0);
    });
    const V exponent = equilibrate(team, storage) - equilibrate(team, b);
    // Within the bands, this is the matrix itself.
    const Tile<T> a{storage.data + reach, n, n, 1, storage.row_stride - 1};
    for (int k = 0; k + 1 < n && below > 0; ++k) {
      const int rows = min(below + 1, n - k);
      eliminate(team, a.from(k, k).head(rows, min(reach + 1, n - k)),
                b.from(k, 0).head(rows, b.cols));
    }
    for_each(team, b.cols, [&](int j) {
      for (int k = n - 1; k >= 0; --k) {
        T sum = b(k, j);
        for (int i = min(k + reach, n - 1); i > k; --i) sum = sub_product(sum, a(k, i), b(i, j));
        b(k, j) = Divisor<T>(a(k, k)).divide(sum);
      }
    });
    const V status = band_status(team, storage.col(reach), storage);
    finish_result(team, b, exponent, status);
    return status;
  }

 private:
  /// Clears the first column of `window`, which is all that the step reaches.
  template <AnyTeam Team>
  MATSTACK_INLINE static void eliminate(const Team& team, Tile<T> window, Tile<T> sides) {
    const V partner = index_of_greatest(team, window.col(0), 0, [](T x) { return abs1(x); });
    const RowSwap<V> swap(0, partner, 1, window.rows);
    swap.apply(team, window);
    swap.apply(team, sides);
    const Eliminator<T> eliminator(window(0, 0));
    const VectorView<T> multipliers = window.col(0).from(1);
    for_each(team, multipliers.size,
             [&](int i) { multipliers[i] = eliminator.multiplier(multipliers[i]); });
    for_each(team, window.cols - 1 + sides.cols, [&](int j) {
      const VectorView<T> column = j < sides.cols ? sides.col(j) : window.col(j - sides.cols + 1);
      const T top = column[0];
      for (int i = 0; i < multipliers.size; ++i)
        column[i + 1] = sub_product(column[i + 1], multipliers[i], top);
    });
  }
};

template <class T>
struct TridiagonalSystem {
  using V = RealOf<T>;

  /// 3 by n. Column i has row i of the matrix, from the element before the diagonal.
  Tile<T> bands;
  Tile<T> b;

  [[nodiscard]] MATSTACK_INLINE VectorView<T> below() const { return bands.row(0).from(1); }
  [[nodiscard]] MATSTACK_INLINE VectorView<T> diagonal() const { return bands.row(1); }
  [[nodiscard]] MATSTACK_INLINE VectorView<T> above() const {
    return bands.row(2).head(bands.cols - 1);
  }

  struct Prepared {
    /// What the solution is then to be scaled by.
    V exponent;
    /// In the bands.
    V largest;
  };

  template <AnyTeam Team>
  MATSTACK_INLINE Prepared prepare(const Team& team) const {
    for_each(team, 1, [&](int) { bands(0, 0) = bands(2, bands.cols - 1) = constant<T>(0); });
    // Over such short rows, the loops of equilibrate() would take as long as the solve.
    V largest(0);
    V of_sides(0);
    for_each(team, bands.cols, [&](int i) {
      largest =
          max(largest, max(abs_max(bands(0, i)), max(abs_max(bands(1, i)), abs_max(bands(2, i)))));
      of_sides = max(of_sides, abs_max(b(i, 0)));
    });
    Prepared prepared{V(0), team_max(team, largest)};
    if (team.any_of(is_extreme(prepared.largest))) {
      prepared = {equilibrate(team, bands.transposed()),
                  largest_magnitude(team, bands.transposed())};
    }
    if (b.cols > 1 || team.any_of(is_extreme(team_max(team, of_sides))))
      prepared.exponent = prepared.exponent - equilibrate(team, b);
    return prepared;
  }

  /// Replaces `b` with x, and returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V solve(const Team& team) const {
    for_each(team, 1, [&](int) { eliminate(); });
    for_each(team, b.cols, [&](int j) { substitute(b.col(j)); });
    return band_status(team, bands.row(0), bands.transposed());
  }

 private:
  /// Leaves row i of U in column i, from its diagonal.
  MATSTACK_INLINE void eliminate() const {
    const T zero = constant<T>(0);
    T pivot = bands(1, 0);
    T beside = bands(2, 0);
    for (int i = 0; i + 1 < bands.cols; ++i) {
      T top[3] = {pivot, beside, zero};
      T bottom[3] = {bands(0, i + 1), bands(1, i + 1), bands(2, i + 1)};
      const auto swaps = abs1(bottom[0]) > abs1(pivot);
      MATSTACK_UNROLL
      for (int k = 0; k < 3; ++k) {
        exchange_if(swaps, top[k], bottom[k]);
        bands(k, i) = top[k];
      }
      const T multiplier = Eliminator<T>(top[0]).multiplier(bottom[0]);
      pivot = sub_product(bottom[1], multiplier, top[1]);
      beside = sub_product(bottom[2], multiplier, top[2]);
      for (int j = 0; j < b.cols; ++j) {
        T upper = b(i, j);
        T lower = b(i + 1, j);
        exchange_if(swaps, upper, lower);
        b(i, j) = upper;
        b(i + 1, j) = sub_product(lower, multiplier, upper);
      }
    }
    bands(0, bands.cols - 1) = pivot;
    bands(1, bands.cols - 1) = zero;
  }

  MATSTACK_INLINE void substitute(VectorView<T> x) const {
    T next = constant<T>(0);
    T after_next = next;
    for (int i = x.size - 1; i >= 0; --i) {
      const T sum = sub_product(sub_product(x[i], bands(2, i), after_next), bands(1, i), next);
      after_next = next;
      x[i] = next = Divisor<T>(bands(0, i)).divide(sum);
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
