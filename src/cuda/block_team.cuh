// The GPU's team for larger matrices: a whole block. Its tiles are in shared memory as far as they
// fit, and beyond that in a slice of device memory that the block reuses, and so keeps in cache.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "cuda/walk.cuh"

namespace matstack::detail::cuda {

class BlockTeam {
 public:
  __device__ BlockTeam(const Grid& grid, std::int64_t matrix) : grid_(grid), matrix_(matrix) {}

  [[nodiscard]] __device__ std::int64_t matrix() const { return matrix_; }
  /// Scalars from an operand's data to this team's matrix.
  [[nodiscard]] __device__ std::int64_t origin_of(const Operand& operand) const {
    return operand.offset(grid_, matrix_);
  }
  __device__ static int size() { return static_cast<int>(blockDim.x); }
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static void sync() { __syncthreads(); }
  /// A block works on one matrix, so all its threads hold the same mask.
  __device__ static bool any_of(bool mask) { return mask; }

  template <class T>
  __device__ static T from_leader(T value) {
    if (rank() == 0) *warp_slots<T>() = value;
    sync();
    value = *warp_slots<T>();
    sync();
    return value;
  }

  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
    value = WholeWarp::reduce(value, combine);
    T* const partial = warp_slots<T>();
    if (rank() % kWarpSize == 0) partial[rank() / kWarpSize] = value;
    sync();
    value = partial[0];
#pragma unroll 1
    for (int warp = 1; warp < size() / kWarpSize; ++warp) value = combine(value, partial[warp]);
    sync();
    return value;
  }

  /// Does not wait for the block.
  template <class T>
  __device__ __forceinline__ void copy(Tile<T> from, Tile<T> to) const {
    Walk(from).transfer(*this, from, [&](int i, int j, T entry) { to(i, j) = entry; });
  }

  /// The tile may be used after loaded(). Elements that are not `wanted(i, j)` are left
  /// undefined. In each row, they must all come after the wanted ones.
  template <class T, class Wanted>
  __device__ __forceinline__ void load(Tile<T> tile, const Operand& from, Wanted wanted) const {
    load_from(tile, from, origin_of(from), wanted);
  }

  /// The same, from `origin` scalars into the operand.
  template <class T, class Wanted>
  __device__ __forceinline__ void load_from(Tile<T> tile, const Operand& from, std::int64_t origin,
                                            Wanted wanted) const {
    const auto* const first = static_cast<const RealOf<T>*>(from.data) + origin;
    const auto fetch = [&]<class Unit>(Tile<Unit> units, const Walk& walk,
                                       std::int64_t col_stride) {
      constexpr int kSize = sizeof(Unit) / sizeof(T);
      const auto source = [&](int i, int j) {
        return reinterpret_cast<const Unit*>(first + i * from.row_stride + j * col_stride);
      };
      if (__isShared(tile.data)) {
        walk.share<4>(*this, [&](int i, int j) {
          if (wanted(i, j * kSize))
            __pipeline_memcpy_async(&units(i, j), source(i, j), sizeof(Unit));
        });
      } else {
        walk.transfer(
            *this, [&](int i, int j) { return wanted(i, j * kSize) ? *source(i, j) : Unit(); },
            [&](int i, int j, const Unit& unit) {
              if (wanted(i, j * kSize)) units(i, j) = unit;
            });
      }
    };
    if (Packet<T>::kSize > 1 && has_whole_packets(tile, from, origin)) {
      fetch(packets_of(tile), Walk(packets_of(tile)), Packet<T>::kSize * kParts<T>);
    } else if (moves_whole<T>(from, origin)) {
      fetch(tile, Walk(tile, from), from.col_stride);
    } else {
      Walk(tile, from).share<1>(*this, [&](int i, int j) {
        if (wanted(i, j)) tile(i, j) = read_element<T>(from, origin + element_offset(from, i, j));
      });
    }
  }

  template <class T>
  __device__ __forceinline__ void load(Tile<T> tile, const Operand& from) const {
    load(tile, from, [](int, int) { return true; });
  }

  /// Of the part of the matrix that starts at element (top, left).
  template <class T, class Wanted>
  __device__ __forceinline__ void load_part(Tile<T> tile, const Operand& from, int top, int left,
                                            Wanted wanted) const {
    load_from(tile, from, origin_of(from) + element_offset(from, top, left), wanted);
  }
  template <class T>
  __device__ __forceinline__ void load_part(Tile<T> tile, const Operand& from, int top,
                                            int left) const {
    load_part(tile, from, top, left, [](int, int) { return true; });
  }

  __device__ static void loaded() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    sync();
  }

  /// Stores `value(i, j)` for each element of `shape`.
  template <class T, class Value>
  __device__ __forceinline__ void store_each(const Operand& to, Tile<T> shape, Value value) const {
    store_part(to, 0, 0, shape, value);
  }

  /// The same, in the part of the matrix that starts at element (top, left).
  template <class T, class Value>
  __device__ __forceinline__ void store_part(const Operand& to, int top, int left, Tile<T> shape,
                                             Value value) const {
    const std::int64_t origin = origin_of(to) + element_offset(to, top, left);
    auto* const first = static_cast<RealOf<T>*>(to.data) + origin;
    const Walk walk(shape, to);
    sync();
    if (moves_whole<T>(to, origin)) {
      walk.transfer(*this, value, [&](int i, int j, T entry) {
        *reinterpret_cast<T*>(first + element_offset(to, i, j)) = entry;
      });
    } else {
      walk.share<1>(*this, [&](int i, int j) {
        write_element(to, origin + element_offset(to, i, j), value(i, j));
      });
    }
    sync();
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& to, Tile<T> tile) const {
    store_each(to, tile, tile);
  }

  template <class T>
  __device__ void store_value(const Operand& to, T value) const {
    if (rank() == 0) write_element(to, origin_of(to), value);
  }

  /// By this thread alone.
  template <class T>
  __device__ void store_element(const Operand& to, int i, int j, T value) const {
    write_element(to, origin_of(to) + element_offset(to, i, j), value);
  }

  template <class V>
  __device__ void load_indices(VectorView<V> indices, const Operand& from) const {
    along(indices, from, [&](V& slot, std::int64_t offset) {
      slot = static_cast<V>(read_element<std::int32_t>(from, offset));
    });
  }

  template <class V>
  __device__ void store_indices(const Operand& to, VectorView<V> indices) const {
    along(indices, to, [&](V& slot, std::int64_t offset) {
      write_element(to, offset, static_cast<std::int32_t>(slot));
    });
  }

  /// Does nothing if `to` is absent.
  template <class V>
  __device__ void store_index(const Operand& to, V index) const {
    if (to.present()) store_value(to, static_cast<std::int32_t>(index));
  }

 private:
  /// Whether each element can be copied as it is, in one access.
  template <class T>
  __device__ static bool moves_whole(const Operand& operand, std::int64_t origin) {
    const std::int64_t steps = origin | operand.row_stride | operand.col_stride;
    return !kIsComplex<T> ||
           (!operand.conjugate && has_whole_elements<T>(operand) && steps % 2 == 0);
  }

  /// Shared memory with a slot for each warp, through which the warps combine their values.
  template <class T>
  __device__ static T* warp_slots() {
    return reinterpret_cast<T*>(slot_memory());
  }
  __device__ static double2* slot_memory() {
    __shared__ double2 memory[kWarpSize];
    return memory;
  }

  template <class T, class Body>
  __device__ __forceinline__ void along(VectorView<T> vector, const Operand& operand,
                                        Body body) const {
    const std::int64_t origin = origin_of(operand);
    for (int i = rank(); i < vector.size; i += size())
      body(vector[i], origin + i * operand.row_stride);
  }

  const Grid& grid_;
  std::int64_t matrix_;
};

// A block shares out a tile's elements in the order of its memory, rather than by rows.

template <class T, class Body>
__device__ __forceinline__ void for_each(const BlockTeam& team, Tile<T> tile, Body body) {
  team.sync();
  Walk(tile).share<2>(team, body);
  team.sync();
}

template <class T, class Measure, class Combine>
__device__ __forceinline__ RealOf<T> fold(const BlockTeam& team, Tile<T> tile, RealOf<T> total,
                                          Measure measure, Combine combine) {
  team.sync();
  Walk(tile).share<4>(team, [&](int i, int j) { total = combine(total, measure(tile(i, j))); });
  return team.reduce(total, combine);
}

using detail::for_each;

}  // namespace matstack::detail::cuda
