// The GPU's team: 1 to 32 adjacent threads of a warp, with their tiles in shared memory.
//
// Warps never wait for each other. The teams of one warp hold consecutive matrices, and move them
// to and from device memory together, so that the accesses coalesce however small a matrix is.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "cuda/walk.cuh"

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
  [[nodiscard]] __device__ bool has_matrix() const {
    return first_in_warp() + per_team(lane()) < grid_.count;
  }
  /// A team past the end of the batch reads the last matrix, to keep in step with its warp.
  [[nodiscard]] __device__ std::int64_t matrix() const {
    return has_matrix() ? first_in_warp() + per_team(lane()) : grid_.count - 1;
  }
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
    const auto fetch_packet = [](Packet<T>* slot, Packet<T>* packet, bool) { fetch(slot, packet); };
    if (move_packets(tile, from, fetch_packet)) return;
    if (!move_dense(tile, from, [](T* slot, T* element, bool) { fetch(slot, element); })) {
      for_each_strided(tile, from, [&](T& slot, std::int64_t offset) {
        const auto* const parts = static_cast<const RealOf<T>*>(from.data) + offset;
        if constexpr (kIsComplex<T>) {
          fetch(&slot.re, parts);
          fetch(&slot.im, parts + from.imag_offset);
        } else {
          fetch(&slot, parts);
        }
      });
    }
    // Conjugating on the way in would wait out each load in turn.
    if (kIsComplex<T> && from.conjugate) {
      loaded();
      Walk(tile).share<1>(*this, [&](int i, int j) { tile(i, j) = conj(tile(i, j)); });
    }
  }

  __device__ static void loaded() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& to, Tile<T> tile) const {
    __syncwarp();
    if (!move_packets(tile, to,
                      [](Packet<T>* slot, Packet<T>* packet, bool) { *packet = *slot; })) {
      store_elements(to, tile, [](T entry, bool) { return entry; });
    }
    __syncwarp();
  }

  /// Stores zeros in place of what lies below the diagonal.
  template <class T>
  __device__ __forceinline__ void store_upper(const Operand& to, Tile<T> tile) const {
    __syncwarp();
    store_elements(to, tile, [](T entry, bool below) { return below ? constant<T>(0) : entry; });
    __syncwarp();
  }

  template <class T>
  __device__ void store_value(const Operand& to, T value) const {
    if (rank() == 0 && has_matrix()) write_element(to, matrix_offset(to), value);
  }

  template <class V>
  __device__ void load_indices(VectorView<V> indices, const Operand& from) const {
    for_each_strided(indices.as_column(), from, [&](V& slot, std::int64_t offset) {
      slot = static_cast<V>(read_element<std::int32_t>(from, offset));
    });
  }

  template <class V>
  __device__ void store_indices(const Operand& to, VectorView<V> indices) const {
    if (is_one_run(to, indices.size) && to.row_stride == 1) {
      auto* const run = static_cast<std::int32_t*>(to.data) + first_in_warp() * indices.size;
      __syncwarp();
      move_run<false>(indices.as_column(), run, [](V* slot, std::int32_t* index, bool) {
        *index = static_cast<std::int32_t>(*slot);
      });
      __syncwarp();
      return;
    }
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
  template <class Unit>
  __device__ __forceinline__ static void fetch(Unit* slot, const Unit* source) {
    __pipeline_memcpy_async(slot, source, sizeof(Unit));
  }

  __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }
  [[nodiscard]] __device__ int per_team(int threads) const {
    return FixedSize > 0 ? threads / size() : threads >> (__ffs(size()) - 1);
  }
  [[nodiscard]] __device__ std::int64_t first_in_warp() const {
    const unsigned warps = blockDim.x / kWarpSize;
    return (std::int64_t{blockIdx.x} * warps + threadIdx.x / kWarpSize) * per_team(kWarpSize);
  }
  [[nodiscard]] __device__ std::int64_t matrix_offset(const Operand& operand) const {
    return operand.offset(grid_, matrix());
  }

  template <class T, class Value>
  __device__ __forceinline__ void store_elements(const Operand& to, Tile<T> tile,
                                                 Value value) const {
    const bool moved = move_dense(tile, to, [&](T* slot, T* element, bool below) {
      *element = to.conjugate ? conj(value(*slot, below)) : value(*slot, below);
    });
    if (moved || !has_matrix()) return;
    const std::int64_t origin = matrix_offset(to);
    Walk(tile, to).share<1>(*this, [&](int i, int j) {
      write_element(to, origin + element_offset(to, i, j), value(tile(i, j), i > j));
    });
  }

  [[nodiscard]] __device__ __forceinline__ bool is_one_run(const Operand& operand,
                                                           int scalars) const {
    return grid_.rank == 1 && operand.step(0) == scalars &&
           first_in_warp() + per_team(kWarpSize) <= grid_.count;
  }

  /// Where the warp's matrices start, if they are one aligned run in memory.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ T* run_of(Tile<T> tile, const Operand& operand) const {
    const int elements = tile.rows * tile.cols;
    if (!is_one_run(operand, elements * kParts<T>) || !has_whole_elements<T>(operand))
      return nullptr;
    return static_cast<T*>(operand.data) + first_in_warp() * elements;
  }

  template <class T>
  __device__ static bool is_row_major(Tile<T> shape, const Operand& operand) {
    return operand.col_stride == kParts<T> && operand.row_stride == shape.cols * kParts<T>;
  }

  /// If the warp's matrices are one run in row- or column-major order, calls `move(slot, element,
  /// below_diagonal)` for each element of it. Otherwise it returns false.
  template <class T, class Move>
  __device__ __forceinline__ bool move_dense(Tile<T> tile, const Operand& operand,
                                             Move move) const {
    T* const run = run_of(tile, operand);
    if (run == nullptr) return false;
    if (is_row_major(tile, operand)) {
      move_run<false>(tile, run, move);
    } else if (is_row_major(tile.transposed(), operand.transposed())) {
      move_run<true>(tile.transposed(), run, move);
    } else {
      return false;
    }
    return true;
  }

  /// The same in packets, for the register kernels, which align their rows.
  template <class T, class Move>
  __device__ __forceinline__ bool move_packets(Tile<T> tile, const Operand& operand,
                                               Move move) const {
    if constexpr (FixedSize > 0 && Packet<T>::kSize > 1) {
      T* const run = run_of(tile, operand);
      if (run != nullptr && is_row_major(tile, operand) && has_whole_packets(tile, operand, 0) &&
          layout_.pitch % sizeof(Packet<T>) == 0) {
        move_run<false>(packets_of(tile), reinterpret_cast<Packet<T>*>(run), move);
        return true;
      }
    }
    return false;
  }

  template <bool Transposed, class T, class Element, class Move>
  __device__ __forceinline__ void move_run(Tile<T> tile, Element* run, Move move) const {
    constexpr int kBytes = sizeof(T);
    const int elements = tile.rows * tile.cols;
    const SmallDivisor by_matrix(elements);
    const SmallDivisor by_row(tile.cols);
    // An element's slot is linear in its position, its row and its matrix, all counted in the run.
    const int row_gap = (tile.row_stride - tile.cols * tile.col_stride) * kBytes;
    const int matrix_gap = layout_.pitch - tile.rows * tile.row_stride * kBytes;
    char* const origin = reinterpret_cast<char*>(tile.data) - per_team(lane()) * layout_.pitch;
    const int count = per_team(kWarpSize) * elements;
    // This moves the element at a position, and its like in every `step`-th matrix after it.
    const auto move_from = [&](int at, int step) {
      const int row = by_row.quotient(at);
      const int matrix = by_matrix.quotient(at);
      char* slot = origin + (at * tile.col_stride * kBytes + row * row_gap + matrix * matrix_gap);
      Element* element = run + at;
      const int depth = row - matrix * tile.rows - (at - row * tile.cols);
#pragma unroll 16
      for (int later = 0; later < kWarpSize; later += step) {
        move(reinterpret_cast<T*>(slot), element, Transposed ? depth < 0 : depth > 0);
        slot += step * layout_.pitch;
        element += kWarpSize;
      }
    };
    // Where whole matrices fill a warp's width, each lane keeps its place in them.
    const bool is_short_power = elements <= kWarpSize && (elements & (elements - 1)) == 0;
    if (FixedSize == 1 && is_short_power) return move_from(lane(), kWarpSize / elements);
#pragma unroll 4
    for (int at = lane(); at < count; at += kWarpSize) move_from(at, kWarpSize);
  }

  template <class T, class Body>
  __device__ __forceinline__ void for_each_strided(Tile<T> tile, const Operand& operand,
                                                   Body body) const {
    const std::int64_t origin = matrix_offset(operand);
    Walk(tile, operand).share<1>(*this, [&](int i, int j) {
      body(tile(i, j), origin + element_offset(operand, i, j));
    });
  }

  const Grid& grid_;
  TeamLayout layout_;
};

}  // namespace matstack::detail::cuda
