// The GPU's team for larger matrices: a whole block. Its tiles are in shared memory as far as they
// fit, and beyond that in a slice of device memory that the block reuses, and so keeps in cache.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "cuda/access.cuh"

namespace matstack::detail::cuda {

class BlockTeam {
 public:
  __device__ BlockTeam(const Grid& grid, std::int64_t matrix) : grid_(grid), matrix_(matrix) {}

  __device__ static int size() { return static_cast<int>(blockDim.x); }
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static void sync() { __syncthreads(); }
  /// There is one matrix, and its members all hold the same mask.
  __device__ static bool any_of(bool mask) { return mask; }

  template <class T>
  __device__ static T from_leader(T value) {
    if (rank() == 0) *mailboxes<T>() = value;
    sync();
    value = *mailboxes<T>();
    sync();
    return value;
  }

  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      value = combine(value, exchange_in_warp(value, distance));
    }
    T* const partial = mailboxes<T>();
    if (rank() % kWarpSize == 0) partial[rank() / kWarpSize] = value;
    sync();
    value = partial[0];
#pragma unroll 1
    for (int warp = 1; warp < size() / kWarpSize; ++warp) value = combine(value, partial[warp]);
    sync();
    return value;
  }

  /// The tile may be used after loaded().
  template <class T>
  __device__ __forceinline__ void load(Tile<T> tile, const Operand& from) const {
    const bool direct = __isShared(tile.data) && !from.conjugate && moves_whole<T>(from);
    walk(tile, from, [&](T& slot, std::int64_t offset) {
      if (direct) {
        __pipeline_memcpy_async(&slot, static_cast<RealOf<T>*>(from.data) + offset, sizeof(T));
      } else {
        slot = read_element<T>(from, offset);
      }
    });
  }

  __device__ static void loaded() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    sync();
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& to, Tile<T> tile) const {
    const bool direct = !to.conjugate && moves_whole<T>(to);
    sync();
    walk(tile, to, [&](T& slot, std::int64_t offset) {
      if (direct) {
        *reinterpret_cast<T*>(static_cast<RealOf<T>*>(to.data) + offset) = slot;
      } else {
        write_element(to, offset, slot);
      }
    });
    sync();
  }

  template <class T>
  __device__ void store_value(const Operand& to, T value) const {
    if (rank() == 0) write_element(to, to.offset(grid_, matrix_), value);
  }

  template <class V>
  __device__ void load_indices(Strip<V> indices, const Operand& from) const {
    walk(indices.as_column(), from, [&](V& slot, std::int64_t offset) {
      slot = static_cast<V>(read_element<std::int32_t>(from, offset));
    });
  }

  template <class V>
  __device__ void store_indices(const Operand& to, Strip<V> indices) const {
    walk(indices.as_column(), to, [&](V& slot, std::int64_t offset) {
      write_element(to, offset, static_cast<std::int32_t>(slot));
    });
  }

  /// Does nothing if `to` is absent.
  template <class V>
  __device__ void store_index(const Operand& to, V index) const {
    if (to.present()) store_value(to, static_cast<std::int32_t>(index));
  }

 private:
  /// One for each warp.
  template <class T>
  __device__ static T* mailboxes() {
    return reinterpret_cast<T*>(mailbox_memory());
  }
  __device__ static double2* mailbox_memory() {
    __shared__ double2 memory[kWarpSize];
    return memory;
  }

  template <class T>
  [[nodiscard]] __device__ bool moves_whole(const Operand& operand) const {
    const std::int64_t steps =
        operand.offset(grid_, matrix_) | operand.row_stride | operand.col_stride;
    return has_whole_elements<T>(operand) && steps % kParts<T> == 0;
  }

  template <class T, class Body>
  __device__ __forceinline__ void walk(Tile<T> tile, const Operand& operand, Body body) const {
    walk_matrix(*this, tile, operand, operand.offset(grid_, matrix_), body);
  }

  const Grid& grid_;
  std::int64_t matrix_;
};

}  // namespace matstack::detail::cuda
