// BLAS's trsm by panels: substitution in a diagonal block, and then a product for the rows below
// it. The diagonal blocks are never inverted, which would lose accuracy.
#pragma once

#include "cuda/blocked/panels.cuh"
#include "kernels/arena.h"
#include "matstack/detail/substitution.h"

namespace matstack::detail::cuda {

/// trsv, for columns too few to fill a product's patches. A lane takes each row.
template <class T>
__device__ __forceinline__ void solve_in_warp(Tile<T> l, Diagonal diagonal, VectorView<T> x) {
  const int lane = WholeWarp::rank();
  for (int first = 0; first < l.rows; first += kWarpSize) {
    const int count = ::min(kWarpSize, l.rows - first);
    const int own = first + ::min(lane, count - 1);
    const VectorView<T> row = l.row(own);
    const Divisor<T> pivot(diagonal == Diagonal::unit ? constant<T>(1) : row[own]);
    T entry = x[own];
#pragma unroll 8
    for (int k = 0; k < first; ++k) entry = sub_product(entry, row[k], x[k]);
    read_then_write(
        0, count - 1, [&](int k) { return row[first + k]; },
        [&](int k, T factor) {
          const T solved = broadcast_in_warp(pivot.divide(entry), k);
          if (lane > k) entry = sub_product(entry, factor, solved);
        });
    __syncwarp();
    if (lane < count) x[own] = pivot.divide(entry);
    __syncwarp();
  }
}

template <class T, int W>
class BlockedSubstitution {
 public:
  MATSTACK_INLINE BlockedSubstitution(int rows, int cols, Arena& arena)
      : panels(rows, cols, arena), divisors_(arena.vector<Divisor<T>>(W)) {}

  MATSTACK_INLINE static Tile<T> tile(Arena& arena, int rows, int cols) {
    return aligned_tile<T>(arena, rows, cols);
  }

  /// b = l⁻¹·b. Only the lower triangle matters, and `l` may have any strides.
  __device__ __forceinline__ void solve_lower(const BlockTeam& team, Tile<T> l, Diagonal diagonal,
                                              Tile<T> b) const {
    team.sync();
    if (const int warps = team.size() / kWarpSize; b.cols <= 2 * warps && b.cols <= kPatchSide) {
      for (int j = team.rank() / kWarpSize; j < b.cols; j += warps) {
        solve_in_warp(l, diagonal, b.col(j));
      }
      return team.sync();
    }
    for (int first = 0; first < l.rows; first += W) {
      const int width = ::min(W, l.rows - first);
      const Tile<T> columns = l.from(first, first).head(l.rows - first, width);
      const Tile<T> rows = b.from(first, 0);
      team.copy(columns, panels.tall(columns.rows, width));
      set_divisors(columns, diagonal);
      team.sync();
      for (int j = team.rank(); j < b.cols; j += team.size()) {
        PanelLine<T, W> x;
#pragma unroll
        for (int i = 0; i < W; ++i) x[i] = rows(::min(i, width - 1), j);
        solve_column(x, rows.col(j).head(width));
        panels.set_wide_column(j, x);
      }
      team.sync();
      panels.subtract_product(rows.from(width, 0), width, 0);
      team.sync();
    }
  }

  /// `a` holds U, and below it a unit lower triangle M. Replaces both with U⁻¹·M. Each step takes
  /// in all the rows solved before it, so a row of U is used up just as it is overwritten.
  __device__ __forceinline__ void solve_upper_in_place(const BlockTeam& team, Tile<T> a) const {
    for (int last = a.rows; last > 0; last -= W) {
      const int width = ::min(W, last);
      // Row i of this step is row last - 1 - i of the matrix.
      const Tile<T> rows = a.head(last, a.cols).upside_down().head(width, a.cols);
      const Tile<T> triangle = a.head(last, last).reversed().head(width, width);
      const Tile<T> solved = a.from(last, 0);
      team.sync();
      team.copy(triangle, panels.tall(width, width));
      Walk(rows.from(0, last))
          .transfer(
              team, [&](int i, int k) { return conj(rows(i, last + k)); },
              [&](int i, int k, T entry) { panels.tall_row(W + k)[i] = entry; });
      set_divisors(triangle, Diagonal::stored);
      team.sync();
      panels.template project<false>(solved, W);
      team.sync();
      for (int j = team.rank(); j < a.cols; j += team.size()) {
        PanelLine<T, W> x;
#pragma unroll
        for (int i = 0; i < W; ++i) {
          const int row = last - 1 - i;
          x[i] = (j < row ? a(row, j) : constant<T>(j == row ? 1 : 0)) - panels.wide(i, j);
        }
        solve_column(x, rows.col(j));
      }
    }
    team.sync();
  }

  Panels<T, W> panels;

 private:
  __device__ __forceinline__ void set_divisors(Tile<T> triangle, Diagonal diagonal) const {
    const int k = BlockTeam::rank();
    if (k >= triangle.cols) return;
    divisors_[k] = Divisor<T>(diagonal == Diagonal::unit ? constant<T>(1) : triangle(k, k));
  }

  /// With the triangle at the top of the tall panel.
  __device__ __forceinline__ void solve_column(PanelLine<T, W>& x, VectorView<T> solution) const {
    substitute(panels.tall(W), solution.size, x,
               [&](int i, T entry) { return divisors_[i].divide(entry); });
#pragma unroll
    for (int i = 0; i < W; ++i) {
      if (i < solution.size) solution[i] = x[i];
    }
  }

  VectorView<Divisor<T>> divisors_;
};

}  // namespace matstack::detail::cuda
