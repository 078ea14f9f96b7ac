// A similarity that makes a matrix's eigenvalues less sensitive to rounding, and its undoing.
//
// LAPACK's gebal and gebak, with the same norms and the same test for a useful step. Here the
// scales are kept as exponents, and applied once at the end. So they have no limit, and no entry
// overflows or is flushed on the way.
#pragma once

#include "matstack/detail/scaling.h"
#include "matstack/detail/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
struct ExponentRange {
  V least;
  V most;
};

/// The balanced matrix was multiplied by 2^exponent, after which its non-zero entries span `range`.
template <class V>
struct Balanced {
  V exponent;
  ExponentRange<V> range;
};

template <class V>
class Balance {
 public:
  using Mask = MaskOf<V>;

  /// Each vector has an element for each row.
  MATSTACK_INLINE Balance(VectorView<V> swaps, VectorView<V> exponents)
      : swaps_(swaps), exponents_(exponents) {}

  /// Starts from no swaps and no scales.
  template <AnyTeam Team>
  MATSTACK_INLINE void reset(const Team& team) const {
    for_each(team, swaps_.size, [&](int i) {
      swaps_[i] = index_lane<V>(i);
      exponents_[i] = V(0);
    });
  }

  /// Permutes a finite matrix, and finds the scales in the lanes of `scaled`.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE void find(const Team& team, Tile<T> a, Mask scaled) const {
    const V end = isolate_rows(team, a);
    const V begin = isolate_columns(team, a, end);
    const Coupled coupled{begin, select(scaled, end, begin)};
    V reach(0);
    for (int sweep = 0; sweep < 200 + 10 * a.rows; ++sweep) {
      bool changed = false;
      for (int i = 0; i < a.rows; ++i) changed |= equalise(team, a, i, coupled, reach);
      if (!changed) break;
    }
    scale_isolated(team, coupled);
  }

  /// Only permutes it, which keeps a unitary basis unitary.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE void permute(const Team& team, Tile<T> a) const {
    isolate_columns(team, a, isolate_rows(team, a));
    team.sync();
  }

  /// Applies the scales, and one more to the whole matrix. That centres its magnitudes on 1, which
  /// keeps the small eigenvalues of a graded matrix in range, as far as the largest
  /// entry's exponent stays within `allowed`.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE Balanced<V> apply(const Team& team, Tile<T> a, ExponentRange<int> allowed) const {
    const ExponentRange<V> range = range_after_scaling(team, a);
    const V centred = range.most - half_exponent(range.least + range.most);
    const V overall =
        min(index_lane<V>(allowed.most), max(index_lane<V>(allowed.least), centred)) - range.most;
    for_each(team, a, [&](int i, int j) {
      a(i, j) = times_power_of_two(a(i, j), overall + exponents_[j] - exponents_[i]);
    });
    return {overall, {range.least + overall, range.most + overall}};
  }

  /// Of the non-zero entries, if the scales were applied.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE ExponentRange<V> range_after_scaling(const Team& team, Tile<T> a) const {
    ExponentRange<V> range{V(kBeyondAnyExponent), V(-kBeyondAnyExponent)};
    for_each(team, a, [&](int i, int j) {
      const V size = abs_max(a(i, j));
      const V exponent = exponent_of(size) + exponents_[j] - exponents_[i];
      range = {select(is_zero(size), range.least, min(range.least, exponent)),
               select(is_zero(size), range.most, max(range.most, exponent))};
    });
    return {team_min(team, range.least), team_max(team, range.most)};
  }

  /// Turns the balanced matrix's eigenvectors into the original's, of about the same lengths.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE void undo(const Team& team, Tile<T> vectors) const {
    const Mask was_scaled = spread() > V(0);
    for_each(team, team.any_of(was_scaled) ? vectors.cols : 0, [&](int k) {
      const VectorView<T> x = vectors.col(k);
      V most(-kBeyondAnyExponent);
      for (int i = 0; i < x.size; ++i) most = max(most, exponent_with(x[i], exponents_[i]));
      for (int i = 0; i < x.size; ++i)
        x[i] = times_power_of_two(x[i], select(was_scaled, exponents_[i] - most, V(0)));
    });
    undo_swaps(team, vectors);
  }

  template <AnyTeam Team, class T>
  MATSTACK_INLINE void undo_swaps(const Team& team, Tile<T> vectors) const {
    // An isolated column's partner comes after it, and an isolated row's before.
    for (int i = vectors.rows - 2; i >= 0; --i) {
      const V index = index_lane<V>(i);
      if (team.any_of(swaps_[i] > index))
        RowSwap<V>(i, max(swaps_[i], index), i + 1, vectors.rows).apply(team, vectors);
    }
    for (int i = 1; i < vectors.rows; ++i) {
      const V index = index_lane<V>(i);
      if (team.any_of(swaps_[i] < index))
        RowSwap<V>(i, min(swaps_[i], index), 0, i).apply(team, vectors);
    }
  }

  /// By how many powers of two the scales differ at most.
  [[nodiscard]] MATSTACK_INLINE V spread() const {
    const ExponentRange<V> range = range_of_scales();
    return range.most - range.least;
  }

 private:
  static constexpr ScalarOf<V> kBeyondAnyExponent = 1 << 23;

  /// The rows and columns that were not isolated.
  struct Coupled {
    V begin;
    V end;

    [[nodiscard]] MATSTACK_INLINE Mask contains(int i) const {
      return (index_lane<V>(i) < end) & !(index_lane<V>(i) < begin);
    }
  };

  /// A squared norm, as sum·4^exponent.
  struct Square {
    V sum;
    V exponent;
  };

  /// Of x·2^shift.
  template <class T>
  MATSTACK_INLINE static V exponent_with(T x, V shift) {
    return select(is_zero(x), V(-kBeyondAnyExponent), exponent_of(abs_max(x)) + shift);
  }

  [[nodiscard]] MATSTACK_INLINE ExponentRange<V> range_of_scales() const {
    ExponentRange<V> range{exponents_[0], exponents_[0]};
    for (int i = 1; i < exponents_.size; ++i)
      range = {min(range.least, exponents_[i]), max(range.most, exponents_[i])};
    return range;
  }

  /// In which of `lanes` a row or column is zero but for element `own`.
  template <class T>
  MATSTACK_INLINE static Mask is_alone(VectorView<T> line, int own, Mask lanes) {
    // From both ends, so that a triangular matrix of either kind is refuted at once.
    for (int i = 0, j = line.size - 1; i <= j && any(lanes); ++i, --j) {
      if (i != own) lanes = lanes & is_zero(line[i]);
      if (j != own) lanes = lanes & is_zero(line[j]);
    }
    return lanes;
  }

  /// Moves rows with nothing off the diagonal to the bottom, where their eigenvalues are exact.
  /// That solves a triangular matrix in any order of rows. Returns how many rows remain.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE V isolate_rows(const Team& team, Tile<T> a) const {
    V coupled = index_lane<V>(a.rows);
    for (int last = a.rows - 1; last > 0; --last) {
      V lone(-1);
      for_each(team, last + 1, [&](int height) {
        const int i = last - height;
        lone = select(is_alone(a.row(i).head(last + 1), i, lone < V(0)), index_lane<V>(i), lone);
      });
      lone = team_max(team, lone);
      const auto found = (lone > V(-1)) & (coupled == index_lane<V>(last + 1));
      if (!team.any_of(found)) break;
      const V partner = select(found, lone, index_lane<V>(last));
      const RowSwap<V> swap(last, partner, 0, last);
      swap.apply(team, a);
      swap.apply(team, a.transposed());
      if (team.rank() == 0) swaps_[last] = partner;
      coupled = select(found, index_lane<V>(last), coupled);
    }
    return coupled;
  }

  /// Moves such columns, of those before `end`, to the left. Otherwise rounding would fill them,
  /// and the scaling would magnify that. Returns how many were moved.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE V isolate_columns(const Team& team, Tile<T> a, V end) const {
    V begin(0);
    for (int first = 0; first + 1 < a.rows; ++first) {
      V lone = end;
      for_each(team, a.rows - first, [&](int offset) {
        const V index = index_lane<V>(first + offset);
        const VectorView<T> column = a.col(first + offset).from(first);
        lone = select(is_alone(column, offset, index < lone), index, lone);
      });
      lone = team_min(team, lone);
      const auto found = (lone < end) & (begin == index_lane<V>(first));
      if (!team.any_of(found)) break;
      const V partner = select(found, lone, index_lane<V>(first));
      const RowSwap<V> swap(first, partner, first + 1, a.rows);
      swap.apply(team, a);
      swap.apply(team, a.transposed());
      if (team.rank() == 0) swaps_[first] = select(found, partner, swaps_[first]);
      begin = select(found, index_lane<V>(first + 1), begin);
    }
    return begin;
  }

  /// Of row i (`sign` is 1) or column i (-1) of the coupled part, with the scales so far. `reach`
  /// bounds their exponents.
  template <AnyTeam Team, class T>
  MATSTACK_INLINE Square square_norm(const Team& team, VectorView<T> line, int i, V sign,
                                     Coupled coupled, V reach) const {
    constexpr auto kSafe = kPowerOfTwo<ScalarOf<V>, Limits<V>::max_exponent / 2 - 2>;
    const V own = exponents_[i];
    const auto entry = [&](int j) { return select(coupled.contains(j), line[j], constant<T>(0)); };
    const auto shift = [&](int j) { return sign * (exponents_[j] - own); };
    V sum(0);
    for_each(team, line.size,
             [&](int j) { sum = sum + abs2(entry(j) * power_of_two(clamp_exponent(shift(j)))); });
    sum = team_sum(team, sum);
    const Mask unsafe =
        coupled.contains(i) & ((sum < V(1 / kSafe)) | (sum > V(kSafe)) |
                               (reach > index_lane<V>(Limits<V>::max_exponent / 2)));
    if (!team.any_of(unsafe)) return {sum, V(0)};

    V most(-kBeyondAnyExponent);
    for_each(team, line.size, [&](int j) { most = max(most, exponent_with(entry(j), shift(j))); });
    most = team_max(team, most);
    V scaled(0);
    for_each(team, line.size,
             [&](int j) { scaled = scaled + abs2(times_power_of_two(entry(j), shift(j) - most)); });
    return {select(unsafe, team_sum(team, scaled), sum), select(unsafe, most, V(0))};
  }

  /// Scales row and column i towards the same norm. The norms include the diagonal: without it,
  /// balancing a nearly triangular matrix spoils its eigenvectors (James, Langou and Lowery).
  template <AnyTeam Team, class T>
  MATSTACK_INLINE bool equalise(const Team& team, Tile<T> a, int i, Coupled coupled,
                                V& reach) const {
    // A step must take a twentieth off the sum of the norms, so they must differ by more than 7/3.
    constexpr auto kUseful = static_cast<ScalarOf<V>>(49.0 / 9);
    const V before = exponents_[i];
    const Square row = square_norm(team, a.row(i), i, V(1), coupled, reach);
    const Square column = square_norm(team, a.col(i), i, V(-1), coupled, reach);
    const Mask counts = coupled.contains(i) & (min(row.sum, column.sum) > V(0));
    const V ratio = select(counts, row.sum, V(1)) / select(counts, column.sum, V(1));
    const V shift = V(2) * (row.exponent - column.exponent);
    const V whole_ratio = ratio * power_of_two(clamp_exponent(shift));
    const Mask helps = counts & ((whole_ratio > V(kUseful)) | (whole_ratio < V(1 / kUseful)));
    if (!team.any_of(helps)) return false;
    const V step = half_exponent((exponent_of(ratio) + shift + V(0.5)) * V(0.5));
    const V after = before + select(helps, step, V(0));
    reach = max(reach, abs(after));
    for_each(team, 1, [&](int) { exponents_[i] = after; });
    return true;
  }

  /// Chooses the scales of the isolated rows and columns so that no entry that joins them to the
  /// rest grows.
  template <AnyTeam Team>
  MATSTACK_INLINE void scale_isolated(const Team& team, Coupled coupled) const {
    team.sync();
    const ExponentRange<V> range = range_of_scales();
    for_each(team, exponents_.size, [&](int i) {
      const V isolated = select(index_lane<V>(i) < coupled.begin, range.most, range.least);
      exponents_[i] = select(coupled.contains(i), exponents_[i], isolated);
    });
  }

  VectorView<V> swaps_;
  VectorView<V> exponents_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
