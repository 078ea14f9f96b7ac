// BLAS's trsv, on a triangle that stays in device memory. Only one diagonal block at a time comes
// on chip, and nothing outside the triangle is read.
#pragma once

#include "cuda/stored_triangle.cuh"
#include "kernels/arena.h"
#include "matstack/detail/substitution.h"

namespace matstack::detail::cuda {

template <class T>
class StreamedSubstitution {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE explicit StreamedSubstitution(Arena& arena)
      : block_{arena.vector<T>(kWarpSize * (kWarpSize + 1)).data, kWarpSize, kWarpSize,
               kWarpSize + 1, 1} {}

  /// x = (scale·l)⁻¹·x. Returns the largest magnitude in `l` that this thread met, NaN aside.
  __device__ __forceinline__ V solve(const BlockTeam& team, const StoredTriangle<T>& l, V scale,
                                     VectorView<T> x) const {
    V largest(0);
    const bool by_rows = ::abs(l.matrix.col_stride) < ::abs(l.matrix.row_stride);
    team.sync();
    // A diagonal block is fetched while the last one's columns are taken from the rows below it.
#pragma unroll 1
    for (int first = 0; first < x.size; first += kWarpSize) {
      const int width = ::min(kWarpSize, x.size - first);
      team.load_from(block_.head(width, width), l.matrix, element_offset(l.matrix, first, first),
                     [](int i, int j) { return j < i; });
      const T pivot = l.pivot(first + ::min(WholeWarp::rank(), width - 1));
      if (first > 0 && by_rows) subtract_columns<8>(team, l, scale, x, first, largest);
      if (first > 0 && !by_rows) subtract_columns<1>(team, l, scale, x, first, largest);
      team.loaded();
      if (team.rank() < kWarpSize) solve_block(pivot, scale, x.from(first).head(width), largest);
      team.sync();
    }
    return largest;
  }

 private:
  /// Those of the block before `top`. `Lanes` threads share a row, so that the reads coalesce.
  template <int Lanes>
  __device__ __forceinline__ static void subtract_columns(const BlockTeam& team,
                                                          const StoredTriangle<T>& l, V scale,
                                                          VectorView<T> x, int top, V& largest) {
    constexpr int kRows = Lanes > 1 ? 4 : 1;
    const int left = top - kWarpSize + team.rank() % Lanes;
    const int step = team.size() / Lanes;
#pragma unroll 1
    for (int first = top; first < x.size; first += kRows * step) {
      T sums[kRows] = {};
#pragma unroll(Lanes > 1 ? 4 : 16)
      for (int t = 0; t < kWarpSize / Lanes; ++t) {
        const T solved = x[left + t * Lanes];
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          const int i = ::min(first + r * step + team.rank() / Lanes, x.size - 1);
          const T entry = l.stored(i, left + t * Lanes);
          largest = max(largest, abs_max(entry));
          sums[r] = add_product(sums[r], entry * scale, solved);
        }
      }
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int distance = Lanes / 2; distance > 0; distance /= 2) {
          sums[r] = sums[r] + exchange_in_warp(sums[r], distance);
        }
        const int i = first + r * step + team.rank() / Lanes;
        if (team.rank() % Lanes == 0 && i < x.size) x[i] = x[i] - sums[r];
      }
    }
  }

  /// By one warp, with a lane for each row.
  __device__ __forceinline__ void solve_block(T pivot, V scale, VectorView<T> x, V& largest) const {
    const int own = ::min(WholeWarp::rank(), x.size - 1);
    const Divisor<T> divisor(pivot * scale);
    largest = max(largest, abs_max(pivot));
    T entry = x[own];
    read_then_write(
        0, x.size - 1, [&](int k) { return k < own ? block_(own, k) : constant<T>(0); },
        [&](int k, T factor) {
          const T solved = broadcast_in_warp(divisor.divide(entry), k);
          largest = max(largest, abs_max(factor));
          if (k < own) entry = sub_product(entry, factor * scale, solved);
        });
    __syncwarp();
    if (WholeWarp::rank() < x.size) x[own] = divisor.divide(entry);
  }

  Tile<T> block_;
};

}  // namespace matstack::detail::cuda
