// The product of tiles that are about square, summed in blocks of registers as in BLAS's gemm.
#pragma once

#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// A block's rows, and its columns, are spread over the whole result. Neighbouring members then
/// read neighbouring elements.
template <int Rows, int Cols, AnyTeam Team, class T>
MATSTACK_HD void multiply_by_blocks_of(const Team& team, Tile<T> c, Tile<T> a, Tile<T> b) {
  const int down = (c.rows + Rows - 1) / Rows;
  const int across = (c.cols + Cols - 1) / Cols;
  for_each(team, down * across, [&](int block) {
    const int top = block / across;
    const int left = block - top * across;
    // Beyond the edges, the last row or column is summed again and dropped.
    int rows[Rows];
    int cols[Cols];
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) rows[i] = min(top + i * down, c.rows - 1) * a.row_stride;
    MATSTACK_UNROLL
    for (int j = 0; j < Cols; ++j) cols[j] = min(left + j * across, c.cols - 1) * b.col_stride;
    T sums[Rows][Cols];
    MATSTACK_UNROLL
    for (int at = 0; at < Rows * Cols; ++at) sums[at / Cols][at % Cols] = constant<T>(0);
    const T* of_a = a.data;
    const T* of_b = b.data;
    for (int k = 0; k < a.cols; ++k, of_a += a.col_stride, of_b += b.row_stride) {
      T factors[Cols];
      MATSTACK_UNROLL
      for (int j = 0; j < Cols; ++j) factors[j] = of_b[cols[j]];
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const T factor = of_a[rows[i]];
        MATSTACK_UNROLL
        for (int j = 0; j < Cols; ++j) sums[i][j] = add_product(sums[i][j], factor, factors[j]);
      }
    }
    MATSTACK_UNROLL
    for (int at = 0; at < Rows * Cols; ++at) {
      const int i = top + at / Cols * down;
      const int j = left + at % Cols * across;
      if (i < c.rows && j < c.cols) c(i, j) = sums[at / Cols][at % Cols];
    }
  });
}

/// c = a·b, where `c` is neither of the others. A team may have an overload of its own.
template <AnyTeam Team, class T>
MATSTACK_INLINE void multiply_by_blocks(const Team& team, Tile<T> c, Tile<T> a, Tile<T> b) {
  if constexpr (LaneTraits<RealOf<T>>::lanes == 1) {
    multiply_by_blocks_of<4, 4 / kParts<T>>(team, c, a, b);
  } else {
    // Only the widest vectors come with 32 registers.
    constexpr bool kRoomy = sizeof(RealOf<T>) == 64;
    if (c.cols == 2) return multiply_by_blocks_of<2, 2>(team, c, a, b);
    if ((c.cols + 2) / 3 * 3 < (c.cols + 3) / 4 * 4)
      return multiply_by_blocks_of < kRoomy || !kIsComplex<T> ? 3 : 1, 3 > (team, c, a, b);
    multiply_by_blocks_of<(kRoomy ? 4 : 2) / kParts<T>, 4>(team, c, a, b);
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
