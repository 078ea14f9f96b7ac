// The Schur form of a Hessenberg matrix, by Francis's double-shift QR iteration, as in LAPACK's
// real lahqr. It differs in its test for deflation, in a second kind of exceptional shift, and in
// chasing the bulge with rotations.
//
// Real and complex matrices take the same steps, in their own arithmetic, until no diagonal block
// is larger than 2×2. Those blocks are then split in complex arithmetic. No product of two entries
// is formed unscaled, so a graded matrix may use nearly the whole range.
#pragma once

#include "matstack/detail/givens.h"
#include "matstack/detail/rotation.h"
#include "matstack/detail/two_by_two.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// h = G·h·Gᴴ and z = z·Gᴴ, for a rotation that acts from row `first`. It skips the columns of `h`
/// before `first` and the rows from `rows` on.
template <AnyTeam Team, class T, class Rotation>
MATSTACK_INLINE void rotate_both_sides(const Team& team, const Rotation& rotation, int first,
                                       int rows, Tile<T> h, Tile<T> z) {
  rotate_rows(team, rotation, h.from(first, first));
  const Rotation on_columns = rotation.conjugated();
  rotate_rows(team, on_columns, h.head(rows, h.cols).from(0, first).transposed());
  rotate_rows(team, on_columns, z.from(0, first).transposed());
}

/// `h` and `z` must have a column of zeros after their last, and `h` a row too, so that every
/// step can mix three rows.
template <class T>
class FrancisIteration {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE FrancisIteration(Tile<T> h, Tile<T> z, VectorView<V> work, V norm)
      : h_(h),
        z_(z),
        open_(work),
        progress_(V(4) * norm, h.rows),
        stall_{.high = index_lane<V>(h.rows)} {}

  /// Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V run(const Team& team) {
    while (true) {
      deflate(team);
      Corner corner{};
      const OpenBlock<V> block = find_block(corner);
      const Mask active = block.exists & progress_.may_continue();
      if (!team.any_of(active)) return progress_.status();
      progress_.count(active);
      progress_.top = block.span(active).last;

      const Mask same = (block.low == stall_.low) & (block.high == stall_.high);
      stall_ = {block.low, block.high, select(same & active, stall_.sweeps + V(1), V(0)),
                corner.block_size,
                select(same & (stall_.phase < V(kPeriod)), stall_.phase + V(1), V(1))};
      sweep(team, block, active, choose_shifts(corner));
    }
  }

 private:
  using Mask = MaskOf<V>;

  static constexpr ScalarOf<V> kTolerance = 2 * Limits<V>::eps;
  /// Exceptional shifts come at these points of each period of sweeps without a deflation.
  static constexpr int kPeriod = 10;
  static constexpr int kNudgePhase = 6;
  /// After so many such sweeps, an entry need only be small beside its neighbours, and then beside
  /// its block.
  static constexpr int kSweepsToRelax = 14;
  static constexpr int kSweepsToRelaxFully = 40;

  /// The last 2×2 of the open block, and the subdiagonal entry before it.
  struct Corner {
    T a, b, c, d;
    V before;
    /// The largest entry on the block's diagonal or below it.
    V block_size;
  };

  /// The shifts are centre ± i·spread.
  struct Shifts {
    T centre;
    V spread;
  };

  /// The block that was swept last, and how often in a row.
  struct Stall {
    V low = V(0);
    V high = V(0);
    V sweeps = V(0);
    V block_size = V(0);
    V phase = V(0);
  };

  /// Dropping h(i + 1, i) changes the rows below by itself times row i, over the larger of the two
  /// diagonal entries, and the columns before likewise. That must be small beside the smaller one.
  /// This is Ahues and Tisseur's test with the whole row and column in place of h(i, i + 1), which
  /// in a companion matrix may be zero while the small roots depend on the rest.
  [[nodiscard]] MATSTACK_INLINE Mask keeps_small_eigenvalues(int i, V entry) const {
    const V upper = abs1(h_(i, i));
    const V lower = abs1(h_(i + 1, i + 1));
    const V larger = max(upper, lower);
    const Mask small = (entry < larger * V(kTolerance)) & (entry > V(0));
    if (!any(small)) return small;
    V beyond(0);
    for (int j = i + 1; j < h_.cols; ++j) beyond = max(beyond, abs_max(h_(i, j)));
    for (int j = 0; j < i; ++j) beyond = max(beyond, abs_max(h_(j, i + 1)));
    return small & !(entry / larger * beyond > min(upper, lower) * V(kTolerance));
  }

  /// The size up to which h(i + 1, i) is dropped whatever it does to small eigenvalues.
  [[nodiscard]] MATSTACK_INLINE V floor_at(int i) const {
    const V index = index_lane<V>(i);
    const V sweeps = select((index < stall_.high) & !(index < stall_.low), stall_.sweeps, V(0));
    const Mask is_late = progress_.sweeps_left < index_lane<V>(10 * h_.rows + 100);
    const V least = select(is_late, progress_.tolerance, V(Limits<V>::tiny));
    if (!any(sweeps > V(kSweepsToRelax))) return least;
    const V nearby = abs1(h_(i, i)) + abs1(h_(i + 1, i + 1)) + abs1(h_(i + 2, i + 1)) +
                     (i > 0 ? abs1(h_(i, i - 1)) : V(0));
    const V size = select(sweeps > V(kSweepsToRelaxFully), V(2) * stall_.block_size, nearby);
    return max(least, select(sweeps > V(kSweepsToRelax), size * V(kTolerance), V(0)));
  }

  /// Zeroes what is negligible below the diagonal, and marks the runs of two or more that remain.
  template <AnyTeam Team>
  MATSTACK_INLINE void deflate(const Team& team) const {
    const VectorView<T> below = h_.from(1, 0).diagonal().head(progress_.top);
    for_each(team, below.size, [&](int i) {
      const V entry = abs1(below[i]);
      // Finished rows are looked at only on behalf of other lanes, and must not change.
      const Mask negligible = (index_lane<V>(i) < stall_.high) &
                              ((!(entry > floor_at(i))) | keeps_small_eigenvalues(i, entry));
      open_[i] = select(negligible, V(0), entry);
    });
    for_each(team, below.size,
             [&](int i) { below[i] = select(open_[i] > V(0), below[i], constant<T>(0)); });
    for_each(team, below.size, [&](int i) {
      const V before = i > 0 ? abs1(below[i - 1]) : V(0);
      open_[i] = min(open_[i], max(before, abs1(h_(i + 2, i + 1))));
    });
  }

  MATSTACK_INLINE OpenBlock<V> find_block(Corner& corner) const {
    return OpenBlock<V>(open_, progress_.top, V(0), [&](int i, Mask inside, V depth) {
      const Mask at_bottom = inside & (depth == V(1));
      corner.a = select(at_bottom, h_(i, i), corner.a);
      corner.b = select(at_bottom, h_(i, i + 1), corner.b);
      corner.c = select(at_bottom, h_(i + 1, i), corner.c);
      corner.d = select(at_bottom, h_(i + 1, i + 1), corner.d);
      corner.before = select(inside & (depth == V(2)), abs1(h_(i + 1, i)), corner.before);
      const V size = max(abs1(h_(i, i)), abs1(h_(i + 1, i)));
      corner.block_size = max(corner.block_size, select(inside, size, V(0)));
    });
  }

  /// Unless the corner's eigenvalues are a real matrix's conjugate pair, takes the one nearer to d
  /// twice: a spectrum that is symmetric about their midpoint would otherwise never separate.
  [[nodiscard]] MATSTACK_INLINE Shifts choose_shifts(const Corner& corner) const {
    const TwoByTwo<V> values = solve_two_by_two(corner.a, corner.b, corner.c, corner.d);
    Shifts usual{};
    if constexpr (kIsComplex<T>) {
      usual = {corner.d - values.correction, V(0)};
    } else {
      const V spread = abs(values.offset.im);
      usual = {corner.d + select(spread > V(0), values.offset.re, -values.correction.re), spread};
    }

    // Equal blocks that are weakly coupled have eigenvalues to either side of the usual shifts, as
    // far away as the coupling is large. A nudge of that size takes sides.
    const Mask nudged = stall_.phase == V(kNudgePhase);
    const V nudge = select(nudged, min(abs1(corner.c), corner.before), V(0));
    usual = {usual.centre + T(V(0.3125) * nudge), usual.spread + V(0.4375) * nudge};

    // Some matrices, such as a cyclic shift, need LAPACK's larger jolt.
    const Mask jolted = stall_.phase == V(kPeriod);
    const V jolt = abs1(corner.c) + corner.before;
    return {select(jolted, corner.d + T(V(0.75) * jolt), usual.centre),
            select(jolted, V(0.65625) * jolt, usual.spread)};
  }

  /// The first column of the doubly shifted block that starts at row i, in proportion.
  MATSTACK_INLINE void start_bulge(int i, const Shifts& shifts, T (&v)[3]) const {
    const T gap = h_(i, i) - shifts.centre;
    const V scale = scale_to_quarter(abs1(gap) + shifts.spread + abs1(h_(i + 1, i)));
    const T below = h_(i + 1, i) * scale;
    v[0] = gap * (gap * scale) + T(shifts.spread * (shifts.spread * scale)) + h_(i, i + 1) * below;
    v[1] = below * (gap + (h_(i + 1, i + 1) - shifts.centre));
    v[2] = below * h_(i + 2, i + 1);
  }

  template <AnyTeam Team>
  MATSTACK_INLINE void sweep(const Team& team, const OpenBlock<V>& block, Mask lanes,
                             const Shifts& shifts) const {
    const int n = h_.rows;
    for (int i = 0; i + 1 < n; ++i) {
      const V index = index_lane<V>(i);
      const Mask active = lanes & block.covers(index);
      if (!team.any_of(active)) continue;
      const Mask chasing = active & (index > block.low);

      // Each member has a copy.
      T v[3] = {};
      if (any(active & !chasing)) start_bulge(i, shifts, v);
      const VectorView<T> bulge = h_.col(i > 0 ? i - 1 : 0).from(i);
      MATSTACK_UNROLL
      for (int k = 0; k < 3; ++k) {
        v[k] = select(active, select(chasing, bulge[k], v[k]), constant<T>(k == 0 ? 1 : 0));
      }
      const auto rotations = GivensPair<T>::annihilate(v);
      for_each(team, 3, [&](int k) {
        bulge[k] = select(chasing, k == 0 ? v[0] : constant<T>(0), bulge[k]);
      });
      rotate_both_sides(team, rotations, i, min(i + 4, n), h_, z_);
    }
  }

  Tile<T> h_;
  Tile<T> z_;
  VectorView<V> open_;
  Progress<V> progress_;
  Stall stall_;
};

/// Makes `h` triangular by splitting its 2×2 blocks. If the matrix was real, a complex pair comes
/// out exactly conjugate, the one above the axis first, and all other values exactly real.
template <AnyTeam Team, class V>
MATSTACK_HD void split_blocks(const Team& team, Tile<Complex<V>> h, Tile<Complex<V>> z,
                              bool was_real) {
  using C = Complex<V>;
  for (int i = 0; i + 1 < h.rows; ++i) {
    const auto active = !is_zero(h(i + 1, i));
    if (!team.any_of(active)) continue;
    const C a = h(i, i);
    const C d = h(i + 1, i + 1);
    const auto [offset, correction] = solve_two_by_two(a, h(i, i + 1), h(i + 1, i), d);
    C first = a + correction;
    C second = d - correction;
    if (was_real) {
      first = select(offset.im > V(0), d + offset, first);
      second = select(offset.im > V(0), conj(first), second);
    }
    // Without the shift, the entry above would get a complex error as large as the diagonal's. A
    // real matrix's root or logarithm magnifies that, where the pair is near the negative axis.
    for_each(team, 1, [&](int) {
      h(i, i) = a - d;
      h(i + 1, i + 1) = constant<C>(0);
    });
    C leading = offset;
    rotate_both_sides(team, Givens<C>::annihilate(leading, h(i + 1, i)), i, i + 2, h, z);
    for_each(team, 1, [&](int) {
      h(i, i) = select(active, first, a);
      h(i + 1, i + 1) = select(active, second, d);
    });
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
