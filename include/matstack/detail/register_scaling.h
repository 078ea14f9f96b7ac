// A matrix in registers, and the scaling of scaling.h for it.
#pragma once

#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T, int M, int N>
MATSTACK_INLINE void read_columns(Tile<T> from, T (&columns)[N][M]) {
  MATSTACK_UNROLL
  for (int j = 0; j < N; ++j) {
    MATSTACK_UNROLL
    for (int i = 0; i < M; ++i) columns[j][i] = from(i, j);
  }
}

/// Calls `body(element)` for each element of an array of arrays.
template <class T, int Count, int Length, class Body>
MATSTACK_INLINE void for_each_element(T (&lines)[Count][Length], Body body) {
  MATSTACK_UNROLL
  for (int line = 0; line < Count; ++line) {
    MATSTACK_UNROLL
    for (int i = 0; i < Length; ++i) body(lines[line][i]);
  }
}

/// Of any real or imaginary part that a member holds. NaN is ignored.
template <AnyTeam Team, class T, int Count, int Length>
MATSTACK_INLINE RealOf<T> largest_magnitude(const Team& team, T (&lines)[Count][Length]) {
  RealOf<T> largest(0);
  for_each_element(lines, [&](const T& x) { largest = max(largest, abs_max(x)); });
  return team_max(team, largest);
}

/// Takes the largest magnitude to about 1. A matrix that is not finite fails, and is zeroed.
template <AnyTeam Team, class T, int Count, int Length>
MATSTACK_INLINE Normalised<RealOf<T>> normalise(const Team& team, T (&lines)[Count][Length]) {
  using V = RealOf<T>;
  V probe(0);
  for_each_element(lines, [&](const T& x) { probe = probe + finite_probe(x); });
  const auto failed = is_nan(team_sum(team, probe));
  const Normaliser<V> normaliser(largest_magnitude(team, lines));
  for_each_element(lines, [&](T& x) { x = normaliser.apply(x); });
  if (any(failed)) [[unlikely]] {
    for_each_element(lines, [&](T& x) { x = select(failed, constant<T>(0), x); });
  }
  return {normaliser.exponent(), select(failed, V(kStatusNonFinite), V(0))};
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
