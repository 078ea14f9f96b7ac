// Room for the iterations on two diagonals.
#pragma once

#include "kernels/arena.h"
#include "matstack/detail/bidiagonal.h"
#include "matstack/detail/tridiagonal.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// A Tridiagonal or a Bidiagonal of order n.
template <class Diagonals>
MATSTACK_INLINE Diagonals lay_out_diagonals(int n, Arena& arena) {
  using V = typename Diagonals::Lane;
  if constexpr (Diagonals::kSides == 1) {
    return {arena.vector<V>(n), arena.vector<V>(n), arena.vector<Rotation<V>>(n)};
  } else {
    return {arena.vector<V>(n), arena.vector<V>(n), arena.vector<Rotation<V>>(n),
            arena.vector<Rotation<V>>(n)};
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
