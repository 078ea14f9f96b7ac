// The plain way for a kernel to solve with a triangle.
#pragma once

#include "kernels/arena.h"
#include "matstack/detail/substitution.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// How a kernel lays out its tiles and solves on them. The GPU has a blocked one of the same form.
template <class T>
struct TileSubstitution : PlainSubstitution {
  MATSTACK_INLINE TileSubstitution(int /*rows*/, int /*cols*/, Arena& /*arena*/) {}

  MATSTACK_INLINE static Tile<T> tile(Arena& arena, int rows, int cols) {
    return arena.tile<T>(rows, cols);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
