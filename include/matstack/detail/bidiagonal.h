// Implicit QR iteration on a real upper bidiagonal matrix: LAPACK's bdsqr, but to an accuracy
// relative to the largest value. Each lane has its own block and shift.
#pragma once

#include "matstack/detail/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V, int N = kDynamic>
class Bidiagonal {
 public:
  using Lane = V;

  /// All have an element for each row.
  MATSTACK_INLINE Bidiagonal(VectorView<V> d, VectorView<V> e, VectorView<Rotation<V>> left_work,
                             VectorView<Rotation<V>> right_work)
      : diagonal(d), above(e), left_(left_work), right_(right_work) {}

  /// Drives `above` to zero, rotating the columns of `u` and `v` along. Returns the status.
  template <AnyTeam Team, class T>
  MATSTACK_HD V diagonalise(const Team& team, Tile<T> u, Tile<T> v) const {
    return iterate(
        team, diagonal, above, [&](Progress<V>& progress) { return next_sweep(progress); },
        [&](Sweep sweep) {
          rotate_columns(team, u, left_, widened<N>(sweep));
          rotate_columns(team, v, right_, widened<N>(sweep));
        });
  }

  /// The same, for vectors that are not in tiles: `apply(left, right, sweep)` gets each sweep.
  template <class Apply>
  MATSTACK_HD V diagonalise(Apply apply) const {
    return iterate(
        Solo{}, diagonal, above, [&](Progress<V>& progress) { return next_sweep(progress); },
        [&](Sweep sweep) { apply(left_, right_, sweep); });
  }

  VectorView<V> diagonal;
  /// Its last element is a zero that saves testing for the end.
  VectorView<V> above;

  // The steps of diagonalise(), for a caller that logs them.
  static constexpr int kSides = 2;
  MATSTACK_INLINE Sweep advance(Progress<V>& progress) const { return next_sweep(progress); }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> off_diagonal() const { return above; }
  [[nodiscard]] MATSTACK_INLINE VectorView<Rotation<V>> rotations(int side) const {
    return {side == 0 ? left_.data : right_.data, left_.size, 1};
  }

 private:
  using Mask = MaskOf<V>;

  MATSTACK_INLINE Sweep next_sweep(Progress<V>& progress) const {
    const V tolerance = progress.tolerance;
    // The block's first row, and the three entries of its last two columns and the one above them.
    V first_d(1), first_e(1), last_d(1), prior_d(1), last_e(1), prior_e(0), least_d(1);
    const OpenBlock<V, N> block(above, progress.top, tolerance, [&](int i, Mask inside, V depth) {
      const Mask at_bottom = inside & (depth == V(1));
      last_d = select(at_bottom, diagonal[i + 1], last_d);
      prior_d = select(at_bottom, diagonal[i], prior_d);
      last_e = select(at_bottom, above[i], last_e);
      prior_e = select(inside & (depth == V(2)), above[i], prior_e);
      first_d = select(inside, diagonal[i], first_d);
      first_e = select(inside, above[i], first_e);
      least_d = min(least_d, abs(first_d));
    });
    const Mask unfinished = block.exists & progress.may_continue();
    const Mask singular = unfinished & !(min(least_d, abs(last_d)) > tolerance);
    // A zero on the diagonal stalls a shifted sweep, so such lanes get a turn of their own.
    const bool chase_zeros = any(singular);
    const Mask active = chase_zeros ? singular : unfinished;
    const Sweep sweep = block.span(active);
    progress.count(active);
    if (chase_zeros) {
      unshifted_sweep(block, active, widened<N>(sweep), tolerance);
    } else if (sweep.last > 0) {
      // The first column of BᵀB less Wilkinson's shift, with differences taken before squaring.
      const V half_gap = V(0.5) * ((prior_d - last_d) * (prior_d + last_d) +
                                   (prior_e - last_e) * (prior_e + last_e));
      const V offset = wilkinson_offset(half_gap, prior_d * last_e);
      const V shifted = (first_d - last_d) * (first_d + last_d) - last_e * last_e - offset;
      shifted_sweep(block, active, widened<N>(sweep), shifted, first_d * first_e);
      progress.top = sweep.last;
    }
    return sweep;
  }

  /// Golub and Kahan's step: chases the bulge that (x, y) starts down the block.
  MATSTACK_INLINE void shifted_sweep(const OpenBlock<V, N>& block, Mask lanes, Sweep sweep, V x,
                                     V y) const {
    V index = index_lane<V>(sweep.first);
    V d = diagonal[sweep.first];
    V e = above[sweep.first];
    for (int i = sweep.first; i < sweep.last; ++i, index = index + V(1)) {
      const Mask active = block.rotating(lanes, index);
      // Read before any store, which they would otherwise have to wait behind.
      const V next_d = diagonal[i + 1];
      const V next_e = above[i + 1];
      const auto [right, chased] = annihilate(x, y, active);
      if (i > sweep.first)
        above[i - 1] = select(block.chasing(active, index), chased, above[i - 1]);
      const auto [left, pivot] = annihilate(right.c * d + right.s * e, right.s * next_d, active);
      const V rotated_e = right.c * e - right.s * d;
      const V rotated_d = right.c * next_d;
      const V new_e = left.c * rotated_e + left.s * rotated_d;
      diagonal[i] = pivot;
      above[i] = new_e;
      right_[i] = right;
      left_[i] = left;
      x = select(active, new_e, x);
      y = select(active, left.s * next_e, y);
      d = left.c * rotated_d - left.s * rotated_e;
      e = left.c * next_e;
    }
    diagonal[sweep.last] = d;
    above[sweep.last] = e;
  }

  /// Demmel and Kahan's step, which takes a zero anywhere on the diagonal to the block's end.
  MATSTACK_INLINE void unshifted_sweep(const OpenBlock<V, N>& block, Mask lanes, Sweep sweep,
                                       V tolerance) const {
    const auto flushed = [&](V d) { return select(abs(d) > tolerance, d, V(0)); };
    Rotation<V> right{V(1), V(0)};
    Rotation<V> left = right;
    V index = index_lane<V>(sweep.first);
    for (int i = sweep.first; i < sweep.last; ++i, index = index + V(1)) {
      const Mask active = block.rotating(lanes, index);
      const V next_d = flushed(diagonal[i + 1]);
      const auto first = annihilate(flushed(diagonal[i]) * right.c, above[i], active);
      if (i > sweep.first) {
        above[i - 1] = select(block.chasing(active, index), left.s * first.length, above[i - 1]);
      }
      const auto second = annihilate(left.c * first.length, next_d * first.rotation.s, active);
      right_[i] = right = first.rotation;
      left_[i] = left = second.rotation;
      diagonal[i] = select(active, second.length, diagonal[i]);
      const Mask ends = active & (index + V(1) == block.high);
      diagonal[i + 1] = select(ends, next_d * right.c * left.c, diagonal[i + 1]);
      above[i] = select(ends, next_d * right.c * left.s, above[i]);
    }
  }

  VectorView<Rotation<V>> left_;
  VectorView<Rotation<V>> right_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
