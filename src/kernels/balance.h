// A similarity that makes a matrix's eigenvalues less sensitive to rounding, and its undoing.
#pragma once

#include "kernels/scaling.h"
#include "kernels/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
class Balance {
 public:
  MATSTACK_INLINE Balance(int n, Arena& arena)
      : swaps_(arena.strip<V>(n)), exponents_(arena.strip<V>(n)) {}

  /// The matrix must be finite.
  template <class Team, class T>
  MATSTACK_INLINE void apply(const Team& team, Tile<T> a) const {
    for_each(team, a.rows, [&](int i) {
      swaps_[i] = index_lane<V>(i);
      exponents_[i] = V(0);
    });
    const V end = isolate_rows(team, a);
    const Coupled coupled{isolate_columns(team, a, end), end};
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      bool changed = false;
      for (int i = 0; i < a.rows; ++i) changed |= equalise(team, a, i, coupled);
      if (!changed) break;
    }
    scale_isolated(team, a, coupled);
  }

  /// Turns the balanced matrix's eigenvectors into the original's.
  template <class Team, class T>
  MATSTACK_INLINE void undo(const Team& team, Tile<T> vectors) const {
    for_each(team, vectors,
             [&](int i, int j) { vectors(i, j) = vectors(i, j) * power_of_two(exponents_[i]); });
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
    const Range range = exponent_range();
    return range.most - range.least;
  }

 private:
  static constexpr int kMostSweeps = 200;

  /// The rows and columns that were not isolated.
  struct Coupled {
    V begin;
    V end;

    [[nodiscard]] MATSTACK_INLINE MaskOf<V> contains(int i) const {
      return (index_lane<V>(i) < end) & !(index_lane<V>(i) < begin);
    }
  };

  struct Range {
    V least;
    V most;
  };

  [[nodiscard]] MATSTACK_INLINE Range exponent_range() const {
    Range range{exponents_[0], exponents_[0]};
    for (int i = 1; i < exponents_.size; ++i)
      range = {min(range.least, exponents_[i]), max(range.most, exponents_[i])};
    return range;
  }

  /// Moves rows with nothing off the diagonal to the bottom, where their eigenvalues are exact.
  /// That solves a triangular matrix in any order of rows. Returns how many rows remain.
  template <class Team, class T>
  MATSTACK_INLINE V isolate_rows(const Team& team, Tile<T> a) const {
    V coupled = index_lane<V>(a.rows);
    for (int last = a.rows - 1; last > 0; --last) {
      V lone(-1);
      for_each(team, last + 1, [&](int i) {
        V size(0);
        for (int j = 0; j <= last; ++j) size = j == i ? size : max(size, abs_max(a(i, j)));
        lone = select(is_zero(size), index_lane<V>(i), lone);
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
  template <class Team, class T>
  MATSTACK_INLINE V isolate_columns(const Team& team, Tile<T> a, V end) const {
    V begin(0);
    for (int first = 0; first + 1 < a.rows; ++first) {
      V lone = end;
      for_each(team, a.rows - first, [&](int offset) {
        const int j = first + offset;
        V size(0);
        for (int i = first; i < a.rows; ++i) size = i == j ? size : max(size, abs_max(a(i, j)));
        lone = select(is_zero(size), min(lone, index_lane<V>(j)), lone);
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

  /// Scales row and column i towards the same norm. The norms include the diagonal: without it,
  /// balancing a nearly triangular matrix spoils its eigenvectors (James, Langou and Lowery).
  template <class Team, class T>
  MATSTACK_INLINE bool equalise(const Team& team, Tile<T> a, int i, Coupled coupled) const {
    V row(0);
    V column(0);
    for_each(team, a.rows, [&](int j) {
      const auto counts = coupled.contains(j);
      row = row + select(counts, abs1(a(i, j)), V(0));
      column = column + select(counts, abs1(a(j, i)), V(0));
    });
    row = team_sum(team, row);
    column = team_sum(team, column);
    constexpr int kExponentLimit = Limits<V>::max_exponent * 3 / 4;
    const V limit(kExponentLimit);
    const V before = exponents_[i];
    const V wanted = before + half_exponent(exponent_of(row) - exponent_of(column));
    const V step = clamp_exponent(min(limit, max(-limit, wanted)) - before);
    const auto helps =
        coupled.contains(i) & (min(row, column) > V(0)) &
        (column * power_of_two(step) + row * power_of_two(-step) < V(0.95) * (column + row));
    if (!team.any_of(helps)) return false;
    const V taken = select(helps, step, V(0));
    for_each(team, a.rows, [&](int j) {
      if (j == i) {
        exponents_[i] = before + taken;
      } else {
        a(i, j) = a(i, j) * power_of_two(-taken);
        a(j, i) = a(j, i) * power_of_two(taken);
      }
    });
    return true;
  }

  /// Takes back what equalising added to the entries that join the isolated rows and columns to the
  /// rest. They would otherwise set the norm, and so the precision of every eigenvalue.
  template <class Team, class T>
  MATSTACK_INLINE void scale_isolated(const Team& team, Tile<T> a, Coupled coupled) const {
    if (!team.any_of(coupled.end - coupled.begin < index_lane<V>(a.rows))) return;
    team.sync();
    const Range range = exponent_range();
    const auto extra = [&](int i) {
      const V isolated = select(index_lane<V>(i) < coupled.begin, range.most, range.least);
      return select(coupled.contains(i), V(0), isolated);
    };
    for_each(team, a,
             [&](int i, int j) { a(i, j) = times_power_of_two(a(i, j), extra(j) - extra(i)); });
    for_each(team, a.rows, [&](int i) { exponents_[i] = exponents_[i] + extra(i); });
  }

  Strip<V> swaps_;
  Strip<V> exponents_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
