// The kernels that pass over a chunk's elements. The whole grid shares the work, so one large
// matrix is as quick as many small ones.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cuda/access.cuh"
#include "cuda/block_team.cuh"
#include "kernels/element.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::cuda::cusolver::passes {

using vendor_route::Index;
using vendor_route::Matrices;

inline constexpr int kBlockThreads = 256;

/// Cuts the columns of `count` regions into segments, each for one team of adjacent threads.
class Segments {
 public:
  /// `least_team` is a power of two.
  Segments(vendor_route::Region region, Index count, int least_team) : region_(region) {
    while (team() < kWarpSize && (team() < least_team || team() < region.rows)) ++team_bits_;
    per_column_ = (region.rows + kRows - 1) / kRows;
    total_ = count * region.cols * per_column_;
  }

  /// A launch of fewer blocks also covers all.
  [[nodiscard]] Index blocks() const {
    return (total_ * team() + kBlockThreads - 1) / kBlockThreads;
  }
  [[nodiscard]] MATSTACK_INLINE int team() const { return 1 << team_bits_; }

  /// Calls `task(k, j, first, end)`. This thread's rows are first, first + team(), ... below end.
  template <class Task>
  __device__ void for_each(Task task) const {
    const Index thread = Index{blockIdx.x} * blockDim.x + threadIdx.x;
    const Index teams = (Index{gridDim.x} * blockDim.x) >> team_bits_;
    for (Index segment = thread >> team_bits_; segment < total_; segment += teams) {
      const Index column = segment / per_column_;
      const Index k = column / region_.cols;
      const Index j = column - k * region_.cols;
      const Index start = region_.first_row(j) + (segment - column * per_column_) * kRows;
      const Index end = start + kRows < region_.end_row(j) ? start + kRows : region_.end_row(j);
      task(k, j, start + (thread & (team() - 1)), end);
    }
  }

 private:
  static constexpr Index kRows = 512;

  vendor_route::Region region_;
  int team_bits_ = 0;
  Index per_column_;
  Index total_;
};

template <class Body, class Where>
__global__ void for_each(Segments segments, Body body, Where where) {
  segments.for_each([&](Index k, Index j, Index first, Index end) {
    if (!where(k, j)) return;
#pragma unroll 1
    for (Index i = first; i < end; i += segments.team()) body(k, i, j);
  });
}

/// For the steps that need all of a matrix. A block takes each, so they must be brief or rare.
template <class Body>
__global__ void __launch_bounds__(kBlockThreads) for_each_matrix(Index count, Body body) {
  const Grid grid;
  for (Index k = blockIdx.x; k < count; k += gridDim.x) {
    body(BlockTeam(grid, k), k);
    __syncthreads();
  }
}

/// Teams must be whole warps. Magnitudes are compared as integers, which puts NaN above infinity.
template <class T>
__global__ void measure(Segments segments, Matrices<T> a,
                        Matrices<vendor_route::Magnitudes<RealOf<T>>> into) {
  using Bits = std::conditional_t<sizeof(RealOf<T>) == 4, int, long long>;
  constexpr Bits kAllButSign = std::numeric_limits<Bits>::max();
  segments.for_each([&](Index k, Index j, Index first, Index end) {
    Bits largest = 0;
    Bits smallest = kAllButSign;
    const auto include = [&](RealOf<T> part) {
      const Bits size = bit_cast<Bits>(part) & kAllButSign;
      if (size > largest) largest = size;
      if (size != 0 && size < smallest) smallest = size;
    };
    for (Index i = first; i < end; i += kWarpSize) {
      const T value = a(k, i, j);
      include(real(value));
      include(imag(value));
    }
    largest = WholeWarp::reduce(largest, [](Bits x, Bits y) { return ::max(x, y); });
    smallest = WholeWarp::reduce(smallest, [](Bits x, Bits y) { return ::min(x, y); });
    if (threadIdx.x % kWarpSize != 0) return;
    // Looking first spares most warps their turn at an address that thousands share.
    auto* const kept_largest = reinterpret_cast<Bits*>(&into(k, 0, j).largest);
    auto* const kept_smallest = reinterpret_cast<Bits*>(&into(k, 0, j).smallest);
    if (largest > __ldcg(kept_largest)) atomicMax(kept_largest, largest);
    if (smallest < __ldcg(kept_smallest)) atomicMin(kept_smallest, smallest);
  });
}

/// A chunk's matrices in any layout: an operand's, or scratch described as one.
struct Strided {
  Operand operand;
  Grid grid;
  Index first;

  [[nodiscard]] __device__ Index start(Index k) const { return operand.offset(grid, first + k); }
};

template <class T>
__global__ void copy(Segments segments, Strided from, Strided to) {
  segments.for_each([&](Index k, Index j, Index first, Index end) {
    const Index source = from.start(k);
    const Index target = to.start(k);
    for (Index i = first; i < end; i += segments.team()) {
      write_element(to.operand, target + element_offset(to.operand, i, j),
                    read_element<T>(from.operand, source + element_offset(from.operand, i, j)));
    }
  });
}

inline constexpr int kTile = kWarpSize;

MATSTACK_INLINE Index tiles_along(Index extent) { return (extent + kTile - 1) / kTile; }

/// Reads along rows and writes down columns, transposing each tile in shared memory.
template <class T>
__global__ void copy_transposing(Index count, Strided from, Strided to) {
  constexpr int kWarps = kBlockThreads / kWarpSize;
  __shared__ T tile[kTile][kTile + 1];
  const Index rows = to.operand.rows;
  const Index cols = to.operand.cols;
  const Index per_matrix = tiles_along(rows) * tiles_along(cols);
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const int first_line = static_cast<int>(threadIdx.x) / kWarpSize;
  for (Index number = blockIdx.x; number < count * per_matrix; number += gridDim.x) {
    const Index k = number / per_matrix;
    const Index top = number % per_matrix % tiles_along(rows) * kTile;
    const Index left = number % per_matrix / tiles_along(rows) * kTile;
    const Index source = from.start(k) + element_offset(from.operand, top, left);
    const Index target = to.start(k) + element_offset(to.operand, top, left);
    for (int i = first_line; i < kTile; i += kWarps) {
      if (top + i >= rows || left + lane >= cols) continue;
      tile[i][lane] = read_element<T>(from.operand, source + element_offset(from.operand, i, lane));
    }
    __syncthreads();
    for (int j = first_line; j < kTile; j += kWarps) {
      if (top + lane >= rows || left + j >= cols) continue;
      write_element(to.operand, target + element_offset(to.operand, lane, j), tile[lane][j]);
    }
    __syncthreads();
  }
}

/// Turns getrf's swaps into a permutation. Each place follows them backwards to its row, so that
/// no thread waits for another.
struct TraceRow {
  Matrices<std::int32_t> swaps;
  Matrices<std::int32_t> order;

  __device__ void operator()(Index k, Index /*i*/, Index place) const {
    auto row = static_cast<std::int32_t>(place);
    for (auto step = static_cast<std::int32_t>(swaps.rows - 1); step >= 0; --step) {
      const std::int32_t other = swaps(k, step);
      row = row == step ? other : (row == other ? step : row);
    }
    order(k, place) = row;
  }
};

}  // namespace matstack::detail::cuda::cusolver::passes
