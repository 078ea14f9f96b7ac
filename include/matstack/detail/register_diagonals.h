// The QR iterations of tridiagonal.h and bidiagonal.h, on two diagonals that stay in registers.
//
// There each lane looks for its own block. Here all work on the same last row until it has
// converged in every lane. That takes a few more sweeps, but every index is a constant.
#pragma once

#include "matstack/detail/bidiagonal.h"
#include "matstack/detail/swap.h"
#include "matstack/detail/tridiagonal.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Columns of real vectors, which take the rotations and the sorting.
template <class V, int Rows, int N>
struct RegisterVectors {
  V columns[N][Rows];

  MATSTACK_INLINE void set_identity() {
    MATSTACK_UNROLL
    for (int at = 0; at < N * Rows; ++at)
      columns[at / Rows][at % Rows] = V(at / Rows == at % Rows ? 1 : 0);
  }

  /// Mixes columns j and j + 1.
  MATSTACK_INLINE void rotate(int j, Rotation<V> by) {
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const V first = columns[j][i];
      columns[j][i] = first * by.c + columns[j + 1][i] * by.s;
      columns[j + 1][i] = columns[j + 1][i] * by.c - first * by.s;
    }
  }

  MATSTACK_INLINE void exchange(int j, MaskOf<V> lanes) {
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) exchange_if(lanes, columns[j][i], columns[j + 1][i]);
  }
};

/// A symmetric tridiagonal matrix if there is one side to rotate, and an upper bidiagonal one if
/// there are two: the left and then the right.
template <class V, int N, int Sides>
class RegisterDiagonals {
 public:
  /// Leaves the values in d, unsorted, and the vectors in `sides`. Returns the status.
  MATSTACK_INLINE V diagonalise(bool with_vectors) {
    MATSTACK_UNROLL
    for (int side = 0; side < Sides; ++side) sides[side].set_identity();
    V norm(0);
    MATSTACK_UNROLL
    for (int i = 0; i < N; ++i) norm = max(norm, abs(d[i]) + abs(e[i]));
    Progress<V> progress(norm, N);
    if constexpr (N > 1) deflate<N - 1>(progress, with_vectors);
    return progress.status();
  }

  MATSTACK_INLINE void sort(Order order, bool with_vectors) {
    sort_in_registers(d, order, [&](int j, Mask lanes) {
      if (!with_vectors) return;
      MATSTACK_UNROLL
      for (int side = 0; side < Sides; ++side) sides[side].exchange(j, lanes);
    });
  }

  V d[N];
  /// Its last element is zero.
  V e[N];
  RegisterVectors<V, N, N> sides[Sides];

 private:
  using Mask = MaskOf<V>;

  /// A sweep down to row Last.
  template <int Last>
  struct Steps {
    /// Whether rows i and i + 1 are both in the block that ends there.
    Mask covered[Last];
    Rotation<V> rotations[Last][Sides];
  };

  /// Sweeps until d[Last] has converged, and then goes on upwards.
  template <int Last>
  MATSTACK_INLINE void deflate(Progress<V>& progress, bool with_vectors) {
    const V tolerance = progress.tolerance;
    while (true) {
      Mask lanes = (abs(e[Last - 1]) > tolerance) & progress.may_continue();
      if (!any(lanes)) break;
      // A zero on the diagonal stalls a shifted sweep, so such lanes get a turn of their own.
      const Mask singular = lanes & has_zero_in_block<Last>(tolerance);
      const bool chase_zeros = Sides == 2 && any(singular);
      if (chase_zeros) lanes = singular;
      progress.count(lanes);
      Steps<Last> steps;
      MATSTACK_UNROLL
      for (int i = Last - 1; i >= 0; --i)
        steps.covered[i] = lanes = lanes & (abs(e[i]) > tolerance);
      if constexpr (Sides == 1) {
        sweep_tridiagonal(steps);
      } else if (chase_zeros) {
        sweep_unshifted(steps, tolerance);
      } else {
        sweep_bidiagonal(steps);
      }
      if (!with_vectors) continue;
      MATSTACK_UNROLL
      for (int at = 0; at < Last * Sides; ++at)
        sides[at % Sides].rotate(at / Sides, steps.rotations[at / Sides][at % Sides]);
    }
    if constexpr (Last > 1) deflate<Last - 1>(progress, with_vectors);
  }

  template <int Last>
  MATSTACK_INLINE void sweep_tridiagonal(Steps<Last>& steps) {
    const SymmetricPair<V> corner{d[Last - 1], e[Last - 1], d[Last]};
    const V offset = corner.shift_offset();
    V bulge(0);
    MATSTACK_UNROLL
    for (int i = 0; i < Last; ++i) {
      V x = d[i] - corner.lower - offset;
      V y = e[i];
      take_up_bulge(steps, i, bulge, x, y);
      const auto [rotation, chased] = annihilate(x, y, steps.covered[i]);
      set_above(steps, i, chased);
      const SymmetricPair<V> pair = SymmetricPair<V>{d[i], e[i], d[i + 1]}.rotated(rotation);
      d[i] = pair.upper;
      e[i] = pair.off;
      d[i + 1] = pair.lower;
      bulge = pass_on_bulge<Last>(i, rotation);
      steps.rotations[i][0] = rotation;
    }
    // The shift of a 2×2 block is exact, so its sweep has diagonalised it.
    Mask is_pair = steps.covered[Last - 1];
    if constexpr (Last > 1) is_pair = is_pair & !steps.covered[Last - 2];
    if (!any(is_pair)) return;
    const SymmetricPair<V> pair = corner.diagonalised(offset);
    d[Last - 1] = select(is_pair, pair.upper, d[Last - 1]);
    e[Last - 1] = select(is_pair, pair.off, e[Last - 1]);
    d[Last] = select(is_pair, pair.lower, d[Last]);
  }

  template <int Last>
  MATSTACK_INLINE void sweep_bidiagonal(Steps<Last>& steps) {
    V prior_e(0);
    if constexpr (Last > 1) prior_e = select(steps.covered[Last - 2], e[Last - 2], prior_e);
    const SquaredShift<V> shift(prior_e, d[Last - 1], e[Last - 1], d[Last]);
    V bulge(0);
    MATSTACK_UNROLL
    for (int i = 0; i < Last; ++i) {
      V x = shift.taken_from_square_of(d[i]);
      V y = d[i] * e[i];
      take_up_bulge(steps, i, bulge, x, y);
      const auto step = GolubKahanStep<V>::take(x, y, d[i], e[i], d[i + 1], steps.covered[i]);
      set_above(steps, i, step.right.length);
      d[i] = step.left.length;
      e[i] = step.e;
      d[i + 1] = step.next_d;
      bulge = pass_on_bulge<Last>(i, step.left.rotation);
      steps.rotations[i][0] = step.left.rotation;
      steps.rotations[i][1] = step.right.rotation;
    }
  }

  template <int Last>
  MATSTACK_INLINE void sweep_unshifted(Steps<Last>& steps, V tolerance) {
    ZeroShiftSweep<V> chase{tolerance};
    MATSTACK_UNROLL
    for (int i = 0; i < Last; ++i) {
      set_above(steps, i, chase.step(d[i], e[i], d[i + 1], steps.covered[i]));
      steps.rotations[i][0] = chase.left;
      steps.rotations[i][1] = chase.right;
    }
    chase.finish(e[Last - 1], d[Last], steps.covered[Last - 1]);
  }

  // These two act on the lanes whose block began before step i.

  /// Replaces the (x, y) that would start a sweep.
  template <int Last>
  MATSTACK_INLINE void take_up_bulge(const Steps<Last>& steps, int i, V bulge, V& x, V& y) const {
    if (i == 0) return;
    x = select(steps.covered[i - 1], e[i - 1], x);
    y = select(steps.covered[i - 1], bulge, y);
  }
  template <int Last>
  MATSTACK_INLINE void set_above(const Steps<Last>& steps, int i, V value) {
    if (i > 0) e[i - 1] = select(steps.covered[i - 1], value, e[i - 1]);
  }

  /// Rotating rows i and i + 1 splits e[i + 1] in two. Returns the part that is the new bulge.
  template <int Last>
  MATSTACK_INLINE V pass_on_bulge(int i, Rotation<V> rotation) {
    if (i + 1 == Last) return V(0);
    const V whole = e[i + 1];
    e[i + 1] = rotation.c * whole;
    return rotation.s * whole;
  }

  template <int Last>
  [[nodiscard]] MATSTACK_INLINE Mask has_zero_in_block(V tolerance) const {
    Mask found = !(abs(d[0]) > tolerance);
    MATSTACK_UNROLL
    for (int i = 0; i < Last; ++i)
      found = (found & (abs(e[i]) > tolerance)) | !(abs(d[i + 1]) > tolerance);
    return found;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
