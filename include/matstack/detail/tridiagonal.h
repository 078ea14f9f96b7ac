// Implicit QR iteration with Wilkinson's shift on a real symmetric tridiagonal matrix: LAPACK's
// steqr, but always downwards and with one tolerance. Each lane has its own block and shift.
#pragma once

#include "matstack/detail/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// [[upper, off], [off, lower]].
template <class V>
struct SymmetricPair {
  V upper;
  V off;
  V lower;

  /// The diagonal changes by one correction, which keeps the trace and is small near the end.
  [[nodiscard]] MATSTACK_INLINE SymmetricPair rotated(Rotation<V> by) const {
    const V blend = (lower - upper) * by.s + (off + off) * by.c;
    return {upper + by.s * blend, by.c * blend - off, lower - by.s * blend};
  }

  /// Wilkinson's shift, less `lower`.
  [[nodiscard]] MATSTACK_INLINE V shift_offset() const {
    return wilkinson_offset(V(0.5) * (upper - lower), off);
  }

  /// What a sweep with that shift makes of it. As in LAPACK's lae2, the smaller value comes from
  /// the determinant, and is zero if that is.
  [[nodiscard]] MATSTACK_INLINE SymmetricPair diagonalised(V offset) const {
    const V first = upper - offset;
    const V second = lower + offset;
    const MaskOf<V> first_is_larger = abs(first) > abs(second);
    const V larger = select(first_is_larger, first, second);
    // A fused difference would leave the rounding error of equal products.
    const V smaller =
        select(upper * lower == off * off, V(0), (upper * lower - off * off) * reciprocal(larger));
    return {select(first_is_larger, larger, smaller), V(0),
            select(first_is_larger, smaller, larger)};
  }
};

template <class V>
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
        [&](Sweep sweep) { rotate_columns(team, vectors, rotations_, sweep); });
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
    V first_d(1), first_e(1);
    SymmetricPair<V> corner{V(1), V(1), V(1)};
    const OpenBlock<V> block(off, progress.top, progress.tolerance,
                             [&](int i, Mask inside, V depth) {
                               const Mask at_bottom = inside & (depth == V(1));
                               corner = {select(at_bottom, diagonal[i], corner.upper),
                                         select(at_bottom, off[i], corner.off),
                                         select(at_bottom, diagonal[i + 1], corner.lower)};
                               first_d = select(inside, diagonal[i], first_d);
                               first_e = select(inside, off[i], first_e);
                             });
    const Mask active = block.exists & progress.may_continue();
    const Sweep sweep = block.span(active);
    progress.count(active);
    progress.top = sweep.last;
    const V offset = corner.shift_offset();
    chase_bulge(block, active, sweep, first_d - corner.lower - offset, first_e);
    // The shift of a 2×2 block is exact, so its sweep has diagonalised it.
    const Mask is_pair = active & (block.high - block.low == V(1));
    if (any(is_pair)) finish_pair(block, is_pair, corner.diagonalised(offset));
    return sweep;
  }

  MATSTACK_INLINE void finish_pair(const OpenBlock<V>& block, Mask lanes,
                                   SymmetricPair<V> pair) const {
    const Sweep span = block.span(lanes);
    for (int i = span.first; i < span.last; ++i) {
      const Mask here = block.rotating(lanes, index_lane<V>(i));
      diagonal[i] = select(here, pair.upper, diagonal[i]);
      diagonal[i + 1] = select(here, pair.lower, diagonal[i + 1]);
      off[i] = select(here, pair.off, off[i]);
    }
  }

  /// (x, y) is the first column of the shifted block.
  MATSTACK_INLINE void chase_bulge(const OpenBlock<V>& block, Mask lanes, Sweep sweep, V x,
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
      const SymmetricPair<V> pair = SymmetricPair<V>{d, e, next_d}.rotated(rotation);
      diagonal[i] = pair.upper;
      d = pair.lower;
      off[i] = pair.off;
      rotations_[i] = rotation;
      x = select(active, pair.off, x);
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
