// Plane rotations of normalised real matrices, and what the QR iterations on bidiagonal and
// tridiagonal matrices share.
#pragma once

#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Takes (x, y) to (c·x + s·y, c·y - s·x).
template <class V>
struct alignas(Complex<V>) Rotation {
  V c;
  V s;
};

template <class V>
struct Annihilation {
  Rotation<V> rotation;
  /// What the first of the pair becomes.
  V length;
};

/// The rotation that zeroes y against x, for a normalised matrix. It is exactly the identity where
/// `active` is false, and where both are too small to square, and so to matter.
template <class V>
MATSTACK_INLINE Annihilation<V> annihilate(V x, V y, MaskOf<V> active) {
  const V square = x * x + y * y;
  const V least(Limits<V>::tiny / Limits<V>::eps);
  const auto rotate = active & (square > least);
  const V scale = inverse_sqrt(max(least, square));
  return {{select(rotate, x * scale, V(1)), select(rotate, y * scale, V(0))},
          select(rotate, square * scale, x)};
}

/// The rotations of one sweep mix columns i and i + 1, for i in [first, last).
struct Sweep {
  int first;
  int last;
};

template <AnyTeam Team, class T>
MATSTACK_HD void rotate_columns(const Team& team, Tile<T> tile,
                                VectorView<Rotation<RealOf<T>>> rotations, Sweep sweep) {
  for_each_block<T>(team, tile.rows, [&](int first_row, MATSTACK_ANY_WIDTH width) {
    constexpr int J = decltype(width)::value;
    const Tile<T> rows = tile.from(first_row, 0);
    T carried[J];
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) carried[j] = rows(j, sweep.first);
    struct Step {
      Rotation<RealOf<T>> rotation;
      T first_next;
    };
    read_then_write(
        sweep.first, sweep.last,
        [&](int i) {
          return Step{rotations[i], rows(0, i + 1)};
        },
        [&](int i, const Step& step) {
          const auto [c, s] = step.rotation;
          MATSTACK_UNROLL
          for (int j = 0; j < J; ++j) {
            const T next = j == 0 ? step.first_next : rows(j, i + 1);
            rows(j, i) = carried[j] * c + next * s;
            carried[j] = next * c - carried[j] * s;
          }
        });
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) rows(j, sweep.last) = carried[j];
  });
}

/// An identity rotation on behalf of another lane can turn -0 into +0. Adding +0 hides that.
template <class T>
MATSTACK_INLINE T without_negative_zero(T x) {
  return x + constant<T>(0);
}

template <AnyTeam Team, class T>
MATSTACK_INLINE void clear_negative_zeros(const Team& team, Tile<T> tile) {
  if constexpr (LaneTraits<RealOf<T>>::lanes > 1) {
    for_each(team, tile, [&](int i, int j) { tile(i, j) = without_negative_zero(tile(i, j)); });
  }
}

/// The lowest run of a matrix's off-diagonal that has not yet converged: rows `low` to `high`.
template <class V>
struct OpenBlock {
  /// Whether loops run over just this matrix's block. Otherwise they run further, under masks.
  static constexpr bool kAlone = LaneTraits<V>::lanes == 1;

  V low = V(0);
  V high = V(0);
  MaskOf<V> exists = V(0) > V(0);

  /// Looks at off[top - 1] and upwards. `visit(i, inside, depth)` sees each, whether it is in the
  /// run, and if so its place from the bottom, counted from 1.
  template <class Visit>
  MATSTACK_INLINE OpenBlock(VectorView<V> off, int top, V tolerance, Visit visit) {
    if constexpr (kAlone) {
      scan_alone(off, top, tolerance, visit);
    } else {
      scan_in_step(off, top, tolerance, visit);
    }
  }

  /// Which of `lanes` rotate at a step of their span(). A lone lane's span is its run.
  [[nodiscard]] MATSTACK_INLINE MaskOf<V> rotating(MaskOf<V> lanes, V index) const {
    if constexpr (kAlone)
      return true;
    else
      return lanes & covers(index);
  }
  /// Which of the `rotating` lanes are past their first step, given that the span is.
  [[nodiscard]] MATSTACK_INLINE MaskOf<V> chasing(MaskOf<V> rotating, V index) const {
    if constexpr (kAlone)
      return true;
    else
      return rotating & (index > low);
  }

  /// Whether rows `index` and `index` + 1 are both in the run.
  [[nodiscard]] MATSTACK_INLINE MaskOf<V> covers(V index) const {
    return (index < high) & !(index < low);
  }

  /// What must be swept to cover the lanes of `active`.
  [[nodiscard]] MATSTACK_INLINE Sweep span(MaskOf<V> active) const {
    const int last = greatest_index(select(active, high, V(0)));
    return {least_index(select(active, low, index_lane<V>(last))), last};
  }

 private:
  template <class Visit>
  MATSTACK_INLINE void scan_in_step(VectorView<V> off, int top, V tolerance, Visit visit) {
    auto searching = !exists;
    V index = index_lane<V>(top);
    for (int i = top - 1; i >= 0 && any(searching); --i) {
      const MaskOf<V> inside = searching & (abs(off[i]) > tolerance);
      high = select(inside & !exists, index, high);
      index = index - V(1);
      low = select(inside, index, low);
      searching = inside | !exists;
      exists = exists | inside;
      visit(i, inside, high - index);
    }
  }

  /// The visitor's masks are constants here, and compile away. Depths beyond 2 are all 3.
  template <class Visit>
  MATSTACK_INLINE void scan_alone(VectorView<V> off, int top, V tolerance, Visit visit) {
    const auto open_above = [&](int row) { return row > 0 && abs(off[row - 1]) > tolerance; };
    while (top > 0 && !open_above(top)) --top;
    exists = top > 0;
    high = index_lane<V>(top);
    if (exists) visit(--top, true, V(1));
    if (open_above(top)) visit(--top, true, V(2));
    // Four at a time, since a GPU waits out each read that a branch depends on.
    const auto open = [&](int i) { return static_cast<int>(abs(off[i]) > tolerance); };
    while (top >= 4 && (open(top - 1) & open(top - 2) & open(top - 3) & open(top - 4)) != 0) {
      MATSTACK_UNROLL
      for (int step = 0; step < 4; ++step) visit(--top, true, V(3));
    }
    while (open_above(top)) visit(--top, true, V(3));
    low = index_lane<V>(top);
  }
};

/// Eigenvalue of [[a, b], [b, c]] nearest to c, less c, given (a - c)/2 and b ≠ 0. As an offset,
/// the shift still separates values that are within rounding of each other.
template <class V>
MATSTACK_INLINE V wilkinson_offset(V half_gap, V b) {
  const V root = sqrt_in_range(half_gap * half_gap + b * b);
  return quotient_in_range(-(b * b), half_gap + with_sign_of(root, half_gap));
}

/// How far an iteration has come.
template <class V>
struct Progress {
  /// Off-diagonal entries no larger than this count as zero.
  V tolerance;
  /// Each lane counts its own sweeps.
  V sweeps_left;
  /// Rows below this have converged in every lane.
  int top;

  /// Typical matrices need two or three sweeps for each row.
  MATSTACK_INLINE Progress(V norm, int n)
      : tolerance(norm * V(Limits<V>::eps)), sweeps_left(index_lane<V>(30 * n + 200)), top(n - 1) {}

  [[nodiscard]] MATSTACK_INLINE MaskOf<V> may_continue() const { return sweeps_left > V(0); }
  MATSTACK_INLINE void count(MaskOf<V> lanes) {
    sweeps_left = sweeps_left - select(lanes, V(1), V(0));
  }
  [[nodiscard]] MATSTACK_INLINE V status() const {
    return select(may_continue(), V(0), V(kStatusNoConvergence));
  }
};

/// Iterates on a matrix of two diagonals until `next_sweep(progress)` is empty, and returns the
/// status. That recurrence is serial, so one member runs it; then all `apply(sweep)` its rotations.
template <AnyTeam Team, class V, class NextSweep, class Apply>
MATSTACK_INLINE V iterate(const Team& team, VectorView<V> diagonal, VectorView<V> off,
                          NextSweep next_sweep, Apply apply) {
  V norm(0);
  for (int i = 0; i < diagonal.size; ++i) norm = max(norm, abs(diagonal[i]) + abs(off[i]));
  Progress<V> progress(norm, diagonal.size);
  while (true) {
    team.sync();
    Sweep sweep{0, 0};
    if (team.rank() == 0) sweep = next_sweep(progress);
    sweep = {team.from_leader(sweep.first), team.from_leader(sweep.last)};
    if (!team.any_of(sweep.last > 0)) break;
    apply(sweep);
  }
  team.sync();
  return team.from_leader(progress.status());
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
