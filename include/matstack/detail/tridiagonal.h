// Implicit QR iteration with Wilkinson's shift on a real symmetric tridiagonal matrix: LAPACK's
// steqr, but always downwards and with one tolerance. Each lane has its own block and shift.
#pragma once

#include "matstack/detail/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V, int N = kDynamic>
class Tridiagonal {
 public:
  using Lane = V;

  /// All have an element for each row.
  MATSTACK_INLINE Tridiagonal(VectorView<V> d, VectorView<V> e, VectorView<Rotation<V>> work)
      : diagonal(d), off(e), rotations_(work) {}

  /// Drives `off` to zero, rotating the columns of `vectors` along. Returns the status.
  template <AnyTeam Team, class T>
  MATSTACK_HD V diagonalise(const Team& team, Tile<T> vectors) const {
    return iterate(
        team, diagonal, off, [&](Progress<V>& progress) { return next_sweep(progress); },
        [&](Sweep sweep) { rotate_columns(team, vectors, rotations_, widened<N>(sweep)); });
  }

  /// The same, for vectors that are not in a tile: `apply(rotations, sweep)` gets each sweep.
  template <class Apply>
  MATSTACK_HD V diagonalise(Apply apply) const {
    return iterate(
        Solo{}, diagonal, off, [&](Progress<V>& progress) { return next_sweep(progress); },
        [&](Sweep sweep) { apply(rotations_, sweep); });
  }

  VectorView<V> diagonal;
  /// Its last element is a zero that saves testing for the end.
  VectorView<V> off;

  // The steps of diagonalise(), in the same form as Bidiagonal's, for a caller that logs them.
  static constexpr int kSides = 1;
  MATSTACK_INLINE Sweep advance(Progress<V>& progress) const { return next_sweep(progress); }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> off_diagonal() const { return off; }
  [[nodiscard]] MATSTACK_INLINE VectorView<Rotation<V>> rotations(int /*side*/) const {
    return rotations_;
  }

 private:
  using Mask = MaskOf<V>;

  MATSTACK_INLINE Sweep next_sweep(Progress<V>& progress) const {
    // The block's first row, and its last 2×2.
    V first_d(1), first_e(1), last_d(1), prior_d(1), last_e(1);
    const OpenBlock<V, N> block(off, progress.top, progress.tolerance,
                                [&](int i, Mask inside, V depth) {
                                  const Mask at_bottom = inside & (depth == V(1));
                                  last_d = select(at_bottom, diagonal[i + 1], last_d);
                                  prior_d = select(at_bottom, diagonal[i], prior_d);
                                  last_e = select(at_bottom, off[i], last_e);
                                  first_d = select(inside, diagonal[i], first_d);
                                  first_e = select(inside, off[i], first_e);
                                });
    const Mask active = block.exists & progress.may_continue();
    const Sweep sweep = block.span(active);
    progress.count(active);
    progress.top = sweep.last;
    if (N != kDynamic && sweep.last == 0) return sweep;
    const V offset = wilkinson_offset(V(0.5) * (prior_d - last_d), last_e);
    chase_bulge(block, active, widened<N>(sweep), first_d - last_d - offset, first_e);
    const Mask is_pair = active & (block.high - block.low == V(1));
    if (any(is_pair)) finish_pair(block, is_pair, prior_d, last_e, last_d, offset);
    return sweep;
  }

  /// The shift of a 2×2 block [[a, b], [b, d]] is exact, so its sweep has diagonalised it. As in
  /// LAPACK's lae2, the smaller value comes from the determinant, and is zero if that is.
  MATSTACK_INLINE void finish_pair(const OpenBlock<V, N>& block, Mask lanes, V a, V b, V d,
                                   V offset) const {
    const V upper = a - offset;
    const V lower = d + offset;
    const Mask upper_is_larger = abs(upper) > abs(lower);
    const V larger = select(upper_is_larger, upper, lower);
    // A fused difference would leave the rounding error of equal products.
    const V smaller = select(a * d == b * b, V(0), (a * d - b * b) * reciprocal(larger));
    const Sweep span = widened<N>(block.span(lanes));
    for (int i = span.first; i < span.last; ++i) {
      const Mask here = block.rotating(lanes, index_lane<V>(i));
      diagonal[i] = select(here, select(upper_is_larger, larger, smaller), diagonal[i]);
      diagonal[i + 1] = select(here, select(upper_is_larger, smaller, larger), diagonal[i + 1]);
      off[i] = select(here, V(0), off[i]);
    }
  }

  /// (x, y) is the first column of the shifted block.
  MATSTACK_INLINE void chase_bulge(const OpenBlock<V, N>& block, Mask lanes, Sweep sweep, V x,
                                   V y) const {
    V index = index_lane<V>(sweep.first);
    V d = diagonal[sweep.first];
    V e = off[sweep.first];
    for (int i = sweep.first; i < sweep.last; ++i, index = index + V(1)) {
      const Mask active = block.rotating(lanes, index);
      // Read before any store, which they would otherwise have to wait behind.
      const V next_d = diagonal[i + 1];
      const V next_e = off[i + 1];
      const auto [rotation, chased] = annihilate(x, y, active);
      if (i > sweep.first) off[i - 1] = select(block.chasing(active, index), chased, off[i - 1]);
      // The diagonal changes by one correction, which keeps the trace and is small near the end.
      const V blend = (next_d - d) * rotation.s + (e + e) * rotation.c;
      const V new_e = rotation.c * blend - e;
      diagonal[i] = d + rotation.s * blend;
      d = next_d - rotation.s * blend;
      off[i] = new_e;
      rotations_[i] = rotation;
      x = select(active, new_e, x);
      y = select(active, rotation.s * next_e, y);
      e = rotation.c * next_e;
    }
    diagonal[sweep.last] = d;
    off[sweep.last] = e;
  }

  VectorView<Rotation<V>> rotations_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
