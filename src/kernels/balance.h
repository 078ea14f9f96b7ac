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
    const V coupled = isolate_eigenvalues(team, a);
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      bool changed = false;
      for (int i = 0; i < a.rows; ++i) changed |= equalise(team, a, i, coupled);
      if (!changed) break;
    }
  }

  /// Turns the balanced matrix's eigenvectors into the original's.
  template <class Team, class T>
  MATSTACK_INLINE void undo(const Team& team, Tile<T> vectors) const {
    for_each(team, vectors,
             [&](int i, int j) { vectors(i, j) = vectors(i, j) * power_of_two(exponents_[i]); });
    for (int i = 1; i < vectors.rows; ++i) {
      if (team.any_of(swaps_[i] < index_lane<V>(i)))
        RowSwap<V>(i, swaps_[i], 0, i).apply(team, vectors);
    }
  }

 private:
  static constexpr int kMostSweeps = 200;

  /// Moves rows with nothing off the diagonal to the bottom, where their eigenvalues are exact.
  /// That solves a triangular matrix in any order of rows. Returns how many rows remain.
  template <class Team, class T>
  MATSTACK_INLINE V isolate_eigenvalues(const Team& team, Tile<T> a) const {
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

  /// Scales row and column i towards the same norm. The norms include the diagonal: without it,
  /// balancing a nearly triangular matrix spoils its eigenvectors (James, Langou and Lowery).
  template <class Team, class T>
  MATSTACK_INLINE bool equalise(const Team& team, Tile<T> a, int i, V coupled) const {
    V row(0);
    V column(0);
    for_each(team, a.rows, [&](int j) {
      const auto counts = index_lane<V>(j) < coupled;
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
        (index_lane<V>(i) < coupled) & (min(row, column) > V(0)) &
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

  Strip<V> swaps_;
  Strip<V> exponents_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
