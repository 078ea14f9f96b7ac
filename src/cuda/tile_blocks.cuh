// Runs a problem's tile kernel with a block for each matrix, whatever the size of its tiles.
#pragma once

#include <algorithm>

#include "cuda/block_driver.cuh"
#include "cuda/block_products.cuh"
#include "kernels/traits.h"
#include "matstack/detail/square_product.h"

namespace matstack::detail::cuda {

/// A BlockTeam whose tiles may have more lines than a Walk can count.
class TileBlock : public BlockTeam {
 public:
  __device__ explicit TileBlock(const BlockTeam& team) : BlockTeam(team) {}

  /// Calls `body(i, j)` for this member's share, and waits for nobody. Neighbouring members take
  /// neighbours along the axis with the shorter stride.
  template <class Body>
  __device__ __forceinline__ static void share(int rows, int cols, std::int64_t row_stride,
                                               std::int64_t col_stride, Body body) {
    const bool by_rows = cols > 1 && (rows == 1 || ::llabs(col_stride) <= ::llabs(row_stride));
    const int length = by_rows ? cols : rows;
    const int lines = by_rows ? rows : cols;
    const int width = ::max(1, ::min(length, size()));
    const int at_once = size() / width;
    const int first_line = rank() / width;
    if (first_line >= at_once) return;
    const int first = rank() - first_line * width;
#pragma unroll 1
    for (int along = first; along < length; along += width) {
#pragma unroll 2
      for (int line = first_line; line < lines; line += at_once)
        body(by_rows ? line : along, by_rows ? along : line);
    }
  }

  template <class T>
  __device__ void load(Tile<T> tile, const Operand& from) const {
    const std::int64_t origin = origin_of(from);
    share(tile.rows, tile.cols, from.row_stride, from.col_stride, [&](int i, int j) {
      tile(i, j) = read_element<T>(from, origin + element_offset(from, i, j));
    });
  }
  __device__ static void loaded() { sync(); }

  template <class T>
  __device__ void store(const Operand& to, Tile<T> tile) const {
    store_from(to, tile, /*upper_only=*/false);
  }
  template <class T>
  __device__ void store_upper(const Operand& to, Tile<T> tile) const {
    store_from(to, tile, /*upper_only=*/true);
  }

 private:
  template <class T>
  __device__ void store_from(const Operand& to, Tile<T> tile, bool upper_only) const {
    const std::int64_t origin = origin_of(to);
    sync();
    share(tile.rows, tile.cols, to.row_stride, to.col_stride, [&](int i, int j) {
      write_element(to, origin + element_offset(to, i, j),
                    upper_only && i > j ? constant<T>(0) : tile(i, j));
    });
    sync();
  }
};

template <class T, class Body>
__device__ __forceinline__ void for_each(const TileBlock& team, Tile<T> tile, Body body) {
  team.sync();
  team.share(tile.rows, tile.cols, tile.row_stride, tile.col_stride, body);
  team.sync();
}

template <class T, class Measure, class Combine>
__device__ __forceinline__ RealOf<T> fold(const TileBlock& team, Tile<T> tile, RealOf<T> total,
                                          Measure measure, Combine combine) {
  for_each(team, tile, [&](int i, int j) { total = combine(total, measure(tile(i, j))); });
  return team.reduce(total, combine);
}

template <class T>
__device__ __forceinline__ void multiply_by_blocks(const TileBlock& team, Tile<T> c, Tile<T> a,
                                                   Tile<T> b) {
  if constexpr (kHasTensorCores<T>) {
    multiply_on_tensor_cores(c, a, b);
  } else if (has_packet_rows(a) && has_packet_rows(b)) {
    multiply_by_packets(c, a, b);
  } else {
    multiply_by_blocks_of<4, 4 / kParts<T>>(team, c, a, b);
  }
}

template <class Kernel>
class OnTileBlock {
 public:
  using Problem = typename Kernel::Problem;

  MATSTACK_INLINE OnTileBlock(const Problem& problem, Arena& arena) : kernel_(problem, arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    kernel_.run(TileBlock(team), problem);
  }

 private:
  Kernel kernel_;
};

/// False, with nothing launched, if the vendor's routines should take the problem.
template <class T, class Kernel>
bool launch_tiles_in_blocks(const Launch& launch, const typename Kernel::Problem& problem) {
  const Routes& routes = Traits<typename Kernel::Problem>::kRoutes;
  const BlockPlan plan = plan_tile_blocks(launch, routes, footprint(problem));
  return launch_blocks<T, OnTileBlock<Kernel>>(launch, problem, plan, {0, launch.grid.count});
}

}  // namespace matstack::detail::cuda
