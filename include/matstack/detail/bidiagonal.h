// Implicit QR iteration on a real upper bidiagonal matrix: LAPACK's bdsqr, but to an accuracy
// relative to the largest value. Each lane has its own block and shift.
#pragma once

#include "matstack/detail/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Wilkinson's shift for BᵀB, from the entries in B's last two columns.
template <class V>
class SquaredShift {
 public:
  MATSTACK_INLINE SquaredShift(V prior_e, V prior_d, V last_e, V last_d)
      : last_e_(last_e),
        last_d_(last_d),
        offset_(wilkinson_offset(V(0.5) * ((prior_d - last_d) * (prior_d + last_d) +
                                           (prior_e - last_e) * (prior_e + last_e)),
                                 prior_d * last_e)) {}

  /// d² less the shift, with differences taken before squaring.
  [[nodiscard]] MATSTACK_INLINE V taken_from_square_of(V d) const {
    return (d - last_d_) * (d + last_d_) - last_e_ * last_e_ - offset_;
  }

 private:
  V last_e_;
  V last_d_;
  V offset_;
};

/// One step of Golub and Kahan's sweep, on the block [[d, e], [0, next_d]].
template <class V>
struct GolubKahanStep {
  Annihilation<V> right;
  /// Its length is the new d.
  Annihilation<V> left;
  V e;
  V next_d;

  /// The right rotation zeroes y against x, and the left one the bulge that this makes.
  MATSTACK_INLINE static GolubKahanStep take(V x, V y, V d, V e, V next_d, MaskOf<V> active) {
    const Annihilation<V> right = annihilate(x, y, active);
    const auto [c, s] = right.rotation;
    const Annihilation<V> left = annihilate(c * d + s * e, s * next_d, active);
    const V rotated_e = c * e - s * d;
    const V rotated_d = c * next_d;
    return {right, left, left.rotation.c * rotated_e + left.rotation.s * rotated_d,
            left.rotation.c * rotated_d - left.rotation.s * rotated_e};
  }
};

/// Demmel and Kahan's sweep, which takes a zero anywhere on the diagonal to the block's end.
template <class V>
struct ZeroShiftSweep {
  V tolerance;
  /// Those of the last step.
  Rotation<V> left{V(1), V(0)};
  Rotation<V> right{V(1), V(0)};

  /// Rotates the block [[d, e], [0, next_d]] and sets d. Returns the new entry above d.
  MATSTACK_INLINE V step(V& d, V e, V next_d, MaskOf<V> active) {
    const Annihilation<V> first = annihilate(flushed(d) * right.c, e, active);
    const V above = left.s * first.length;
    const Annihilation<V> second =
        annihilate(left.c * first.length, flushed(next_d) * first.rotation.s, active);
    right = first.rotation;
    left = second.rotation;
    d = select(active, second.length, d);
    return above;
  }

  /// Sets the last column of a block that `ends` at the last step.
  MATSTACK_INLINE void finish(V& e, V& next_d, MaskOf<V> ends) const {
    const V length = flushed(next_d) * right.c;
    next_d = select(ends, length * left.c, next_d);
    e = select(ends, length * left.s, e);
  }

  [[nodiscard]] MATSTACK_INLINE V flushed(V d) const { return select(abs(d) > tolerance, d, V(0)); }
};

template <class V>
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
          rotate_columns(team, u, left_, sweep);
          rotate_columns(team, v, right_, sweep);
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
    const OpenBlock<V> block(above, progress.top, tolerance, [&](int i, Mask inside, V depth) {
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
      unshifted_sweep(block, active, sweep, tolerance);
    } else if (sweep.last > 0) {
      const SquaredShift<V> shift(prior_e, prior_d, last_e, last_d);
      shifted_sweep(block, active, sweep, shift.taken_from_square_of(first_d), first_d * first_e);
      progress.top = sweep.last;
    }
    return sweep;
  }

  /// Chases the bulge that (x, y) starts down the block.
  MATSTACK_INLINE void shifted_sweep(const OpenBlock<V>& block, Mask lanes, Sweep sweep, V x,
                                     V y) const {
    V index = index_lane<V>(sweep.first);
    V d = diagonal[sweep.first];
    V e = above[sweep.first];
    for (int i = sweep.first; i < sweep.last; ++i, index = index + V(1)) {
      const Mask active = block.rotating(lanes, index);
      // Read before any store, which they would otherwise have to wait behind.
      const V next_d = diagonal[i + 1];
      const V next_e = above[i + 1];
      const auto step = GolubKahanStep<V>::take(x, y, d, e, next_d, active);
      if (i > sweep.first)
        above[i - 1] = select(block.chasing(active, index), step.right.length, above[i - 1]);
      diagonal[i] = step.left.length;
      above[i] = step.e;
      right_[i] = step.right.rotation;
      left_[i] = step.left.rotation;
      x = select(active, step.e, x);
      y = select(active, step.left.rotation.s * next_e, y);
      d = step.next_d;
      e = step.left.rotation.c * next_e;
    }
    diagonal[sweep.last] = d;
    above[sweep.last] = e;
  }

  MATSTACK_INLINE void unshifted_sweep(const OpenBlock<V>& block, Mask lanes, Sweep sweep,
                                       V tolerance) const {
    ZeroShiftSweep<V> chase{tolerance};
    V index = index_lane<V>(sweep.first);
    for (int i = sweep.first; i < sweep.last; ++i, index = index + V(1)) {
      const Mask active = block.rotating(lanes, index);
      const V prior_e = chase.step(diagonal[i], above[i], diagonal[i + 1], active);
      if (i > sweep.first)
        above[i - 1] = select(block.chasing(active, index), prior_e, above[i - 1]);
      right_[i] = chase.right;
      left_[i] = chase.left;
      chase.finish(above[i], diagonal[i + 1], active & (index + V(1) == block.high));
    }
  }

  VectorView<Rotation<V>> left_;
  VectorView<Rotation<V>> right_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
