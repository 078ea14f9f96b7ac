// The GPU's team: 1 to 32 adjacent threads of a warp, with their tiles in shared memory.
//
// Warps never wait for each other. The teams of one warp hold consecutive matrices, and move them
// to and from device memory together, so that the accesses coalesce however small a matrix is.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "cuda/access.cuh"

namespace matstack::detail::cuda {

struct TeamLayout {
  /// A power of two.
  int size;
  /// Bytes from one team's shared memory to the next's.
  int pitch;
};

/// `FixedSize`, if not 0, is the layout's size as a constant.
template <int FixedSize = 0>
class WarpTeam {
 public:
  __device__ WarpTeam(const Grid& grid, TeamLayout layout) : grid_(grid), layout_(layout) {}

  [[nodiscard]] __device__ int size() const { return FixedSize > 0 ? FixedSize : layout_.size; }
  [[nodiscard]] __device__ int rank() const { return lane() & (size() - 1); }
  /// False for a warp past the end of the batch.
  [[nodiscard]] __device__ bool has_work() const { return first_in_warp() < grid_.count; }
  /// Bytes into the block's shared memory.
  [[nodiscard]] __device__ int memory_offset() const {
    return per_team(static_cast<int>(threadIdx.x)) * layout_.pitch;
  }

  __device__ void sync() const {
    if constexpr (FixedSize != 1) __syncwarp();
  }
  [[nodiscard]] __device__ bool any_of(bool mask) const {
    return FixedSize == 1 ? mask : __any_sync(kWholeWarp, mask) != 0;
  }
  template <class T>
  [[nodiscard]] __device__ T from_member(T value, int member) const {
    return broadcast_in_warp(value, member, size());
  }
  template <class T>
  [[nodiscard]] __device__ T from_leader(T value) const {
    return FixedSize == 1 ? value : from_member(value, 0);
  }
  template <class T, class Combine>
  [[nodiscard]] __device__ T reduce(T value, Combine combine) const {
    for (int distance = size() / 2; distance > 0; distance /= 2) {
      value = combine(value, exchange_in_warp(value, distance));
    }
    return value;
  }

  /// The tile may be used after loaded().
  template <class T>
  __device__ __forceinline__ void load(Tile<T> tile, const Operand& from) const {
    const bool moved = move_dense(tile, from, [&](T* slot, T* element) {
      if (kIsComplex<T> && from.conjugate) {
        *slot = conj(*element);
      } else {
        __pipeline_memcpy_async(slot, element, sizeof(T));
      }
    });
    if (moved) return;
    for_each_strided(tile, from,
                     [&](T& slot, std::int64_t offset) { slot = read_element<T>(from, offset); });
  }

  __device__ static void loaded() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& to, Tile<T> tile) const {
    __syncwarp();
    const bool moved = move_dense(
        tile, to, [&](T* slot, T* element) { *element = to.conjugate ? conj(*slot) : *slot; });
    if (!moved && has_matrix()) {
      for_each_strided(tile, to,
                       [&](T& slot, std::int64_t offset) { write_element(to, offset, slot); });
    }
    __syncwarp();
  }

  template <class T>
  __device__ void store_value(const Operand& to, T value) const {
    if (rank() == 0 && has_matrix()) write_element(to, matrix_offset(to), value);
  }

  template <class V>
  __device__ void load_indices(Strip<V> indices, const Operand& from) const {
    for_each_strided(indices.as_column(), from, [&](V& slot, std::int64_t offset) {
      slot = static_cast<V>(read_element<std::int32_t>(from, offset));
    });
  }

  template <class V>
  __device__ void store_indices(const Operand& to, Strip<V> indices) const {
    if (!has_matrix()) return;
    for_each_strided(indices.as_column(), to, [&](V& slot, std::int64_t offset) {
      write_element(to, offset, static_cast<std::int32_t>(slot));
    });
  }

  /// Does nothing if `to` is absent.
  template <class V>
  __device__ void store_index(const Operand& to, V index) const {
    if (to.present()) store_value(to, static_cast<std::int32_t>(index));
  }

 private:
  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
  [[nodiscard]] __device__ int per_team(int threads) const {
    return FixedSize > 0 ? threads / size() : threads >> (__ffs(size()) - 1);
  }
  [[nodiscard]] __device__ std::int64_t first_in_warp() const {
    const unsigned warps = blockDim.x / kWarpSize;
    return (std::int64_t{blockIdx.x} * warps + threadIdx.x / kWarpSize) * per_team(kWarpSize);
  }
  [[nodiscard]] __device__ bool has_matrix() const {
    return first_in_warp() + per_team(lane()) < grid_.count;
  }
  /// A team past the end of the batch reads the last matrix, to keep in step with its warp.
  [[nodiscard]] __device__ std::int64_t matrix_offset(const Operand& operand) const {
    return operand.offset(grid_,
                          has_matrix() ? first_in_warp() + per_team(lane()) : grid_.count - 1);
  }

  /// If the warp's matrices are one aligned run in memory, by rows or by columns, calls
  /// `move(slot, element)` along that run.
  template <class T, class Move>
  __device__ __forceinline__ bool move_dense(Tile<T> tile, const Operand& operand,
                                             Move move) const {
    const int elements = tile.rows * tile.cols;
    const bool one_run = grid_.rank == 1 && operand.batch_strides[0] == elements * kParts<T> &&
                         first_in_warp() + per_team(kWarpSize) <= grid_.count;
    if (!one_run || !has_whole_elements<T>(operand)) return false;
    T* const run = static_cast<T*>(operand.data) + first_in_warp() * elements;
    if (operand.col_stride == kParts<T> && operand.row_stride == tile.cols * kParts<T>) {
      move_run(tile, run, move);
    } else if (operand.row_stride == kParts<T> && operand.col_stride == tile.rows * kParts<T>) {
      move_run(tile.transposed(), run, move);
    } else {
      return false;
    }
    return true;
  }

  template <class T, class Move>
  __device__ __forceinline__ void move_run(Tile<T> tile, T* run, Move move) const {
    constexpr int kBytes = sizeof(T);
    const int elements = tile.rows * tile.cols;
    const SmallDivisor by_matrix(elements);
    const SmallDivisor by_row(tile.cols);
    // An element's slot is linear in its position, its row and its matrix, all counted in the run.
    const int row_gap = (tile.row_stride - tile.cols * tile.col_stride) * kBytes;
    const int matrix_gap = layout_.pitch - tile.rows * tile.row_stride * kBytes;
    char* const origin = reinterpret_cast<char*>(tile.data) - per_team(lane()) * layout_.pitch;
    const int count = per_team(kWarpSize) * elements;
#pragma unroll 4
    for (int at = lane(); at < count; at += kWarpSize) {
      const int bytes = at * tile.col_stride * kBytes + by_row.quotient(at) * row_gap +
                        by_matrix.quotient(at) * matrix_gap;
      move(reinterpret_cast<T*>(origin + bytes), run + at);
    }
  }

  template <class T, class Body>
  __device__ __forceinline__ void for_each_strided(Tile<T> tile, const Operand& operand,
                                                   Body body) const {
    walk_matrix(*this, tile, operand, matrix_offset(operand), body);
  }

  const Grid& grid_;
  TeamLayout layout_;
};

}  // namespace matstack::detail::cuda
