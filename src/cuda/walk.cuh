// Shares out the elements of a matrix among a team, so that its accesses coalesce.
#pragma once

#include <cstdint>

#include "cuda/access.cuh"
#include "matstack/detail/team.h"

namespace matstack::detail::cuda {

/// Neighbouring members take neighbours along whichever axis is closer in memory. Each then steps
/// down the other axis, so that an address costs one addition. Nothing here waits for the team.
class Walk {
 public:
  template <class Stride>
  __device__ Walk(int rows, int cols, Stride row_stride, Stride col_stride)
      : by_rows_(cols > 1 && (rows == 1 || ::abs(col_stride) <= ::abs(row_stride))),
        length_(by_rows_ ? cols : rows),
        lines_(by_rows_ ? rows : cols) {}
  template <class T>
  __device__ explicit Walk(Tile<T> tile)
      : Walk(tile.rows, tile.cols, tile.row_stride, tile.col_stride) {}
  template <class T>
  __device__ Walk(Tile<T> shape, const Operand& operand)
      : Walk(shape.rows, shape.cols, operand.row_stride, operand.col_stride) {}

  /// Calls `body(i, j)` for this member's share.
  template <int Unroll, class Team, class Body>
  __device__ __forceinline__ void share(const Team& team, Body body) const {
    for_each_path(team, [&](const Path& path) {
#pragma unroll Unroll
      for (int t = 0; t < path.count; ++t) body(path.i + t * path.di, path.j + t * path.dj);
    });
  }

  /// Calls `write(i, j, read(i, j))` for this member's share, with several reads in flight.
  template <class Team, class Read, class Write>
  __device__ __forceinline__ void transfer(const Team& team, Read read, Write write) const {
    for_each_path(team, [&](const Path& path) {
      read_then_write(
          0, path.count, [&](int t) { return read(path.i + t * path.di, path.j + t * path.dj); },
          [&](int t, const auto& value) {
            write(path.i + t * path.di, path.j + t * path.dj, value);
          });
    });
  }

 private:
  struct Path {
    int i;
    int j;
    int di;
    int dj;
    int count;
  };

  /// Whole warps' widths go first, so that a line just longer than one leaves few lanes idle.
  template <class Team, class Follow>
  __device__ __forceinline__ void for_each_path(const Team& team, Follow follow) const {
#pragma unroll 1
    for (int first = 0, width = 0; first < length_; first += width) {
      const int left = length_ - first;
      width = ::min(left < kWarpSize ? left : left / kWarpSize * kWarpSize, team.size());
      const SmallDivisor by_width(width);
      const int step = by_width.quotient(team.size());
      const int line = by_width.quotient(team.rank());
      const int along = first + team.rank() - line * width;
      const int count = line < step ? SmallDivisor(step).quotient(lines_ - line + step - 1) : 0;
      follow(by_rows_ ? Path{line, along, step, 0, count} : Path{along, line, 0, step, count});
    }
  }

  bool by_rows_;
  int length_;
  int lines_;
};

/// Whether the matrix at `origin` can move to or from a tile in packets.
template <class T>
__device__ bool has_whole_packets(Tile<T> tile, const Operand& operand, std::int64_t origin) {
  constexpr int kSize = Packet<T>::kSize;
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(tile.data) |
      reinterpret_cast<std::uintptr_t>(static_cast<RealOf<T>*>(operand.data) + origin) |
      static_cast<std::uintptr_t>(operand.row_stride * sizeof(RealOf<T>));
  return addresses % sizeof(Packet<T>) == 0 && (tile.cols | tile.row_stride) % kSize == 0 &&
         tile.col_stride == 1 && operand.col_stride == kParts<T> &&
         (!kIsComplex<T> || (operand.imag_offset == 1 && !operand.conjugate));
}

template <class T>
__device__ Tile<Packet<T>> packets_of(Tile<T> tile) {
  constexpr int kSize = Packet<T>::kSize;
  return {reinterpret_cast<Packet<T>*>(tile.data), tile.rows, tile.cols / kSize,
          tile.row_stride / kSize, 1};
}

}  // namespace matstack::detail::cuda
