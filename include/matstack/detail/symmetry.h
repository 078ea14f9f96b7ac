// Identities, triangles, mirror images and conjugates of a tile, in place.
#pragma once

#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <AnyTeam Team, class T>
MATSTACK_INLINE void clear_above_diagonal(const Team& team, Tile<T> tile) {
  for_each(team, tile.cols, [&](int j) {
    for (int i = 0; i < j && i < tile.rows; ++i) tile(i, j) = constant<T>(0);
  });
}

template <AnyTeam Team, class T>
MATSTACK_INLINE void set_identity(const Team& team, Tile<T> tile) {
  for_each(team, tile, [&](int i, int j) { tile(i, j) = constant<T>(i == j ? 1 : 0); });
}

/// Makes a square tile Hermitian, from its lower triangle and the real part of its diagonal.
template <AnyTeam Team, class T>
MATSTACK_INLINE void mirror_lower(const Team& team, Tile<T> tile) {
  for_each(team, tile.rows, [&](int i) {
    for (int j = 0; j < i; ++j) tile(j, i) = conj(tile(i, j));
    tile(i, i) = T(real(tile(i, i)));
  });
}

template <AnyTeam Team, class T>
MATSTACK_INLINE void conjugate(const Team& team, Tile<T> tile) {
  if constexpr (kIsComplex<T>) {
    for_each(team, tile, [&](int i, int j) { tile(i, j) = conj(tile(i, j)); });
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
