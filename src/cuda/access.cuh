// How teams of either kind reach device memory and each other.
#pragma once

#include <cstdint>

#include "kernels/element.h"
#include "kernels/tile.h"

namespace matstack::detail::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

/// Division of numbers below 2^31 / divisor by one multiplication.
class SmallDivisor {
 public:
  __device__ explicit SmallDivisor(unsigned divisor) : factor_(0x80000000U / divisor + 1) {}
  [[nodiscard]] __device__ int quotient(int n) const {
    return static_cast<int>(__umulhi(2 * n, factor_));
  }

 private:
  unsigned factor_;
};

/// The value of the lane whose number differs from this one's by the bit `distance`.
template <class T>
__device__ T exchange_in_warp(T value, int distance) {
  if constexpr (kIsComplex<T>) {
    return {exchange_in_warp(value.re, distance), exchange_in_warp(value.im, distance)};
  } else {
    return __shfl_xor_sync(kWholeWarp, value, distance);
  }
}

/// The value of one member of each group of `width` lanes.
template <class T>
__device__ T broadcast_in_warp(T value, int member, int width = kWarpSize) {
  if constexpr (kIsComplex<T>) {
    return {broadcast_in_warp(value.re, member, width), broadcast_in_warp(value.im, member, width)};
  } else {
    return __shfl_sync(kWholeWarp, value, member, width);
  }
}

/// The widest access to shared memory.
template <class T>
struct alignas(16) Chunk {
  static constexpr int kSize = 16 / sizeof(T);
  T elements[kSize];
};

/// Calls `body(j, element)` for at least the first `count` elements of an aligned row.
template <int Most, class T, class Body>
__device__ __forceinline__ void visit_chunks(const T* row, Body body, int count = Most) {
#pragma unroll
  for (int first = 0; first < Most; first += Chunk<T>::kSize) {
    if (first >= count) continue;
    const Chunk<T> chunk = *reinterpret_cast<const Chunk<T>*>(row + first);
#pragma unroll
    for (int j = 0; j < Chunk<T>::kSize; ++j) body(first + j, chunk.elements[j]);
  }
}

/// Writes the first `Count` values to an aligned row.
template <int Count, class T, int N>
__device__ __forceinline__ void write_chunks(T* row, const T (&values)[N]) {
#pragma unroll
  for (int first = 0; first < Count; first += Chunk<T>::kSize) {
    Chunk<T> chunk;
#pragma unroll
    for (int j = 0; j < Chunk<T>::kSize; ++j) chunk.elements[j] = values[first + j];
    *reinterpret_cast<Chunk<T>*>(row + first) = chunk;
  }
}

/// Whether the operand's first element can be moved as one T.
template <class T>
__device__ bool has_whole_elements(const Operand& operand) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(operand.data) % sizeof(T) == 0;
  return !kIsComplex<T> || (operand.imag_offset == 1 && aligned);
}

/// Calls `body(slot, offset)` for this member's share of the matrix that starts `origin` scalars
/// into the operand. Members step along whichever axis is closer in memory.
template <class Team, class T, class Body>
__device__ __forceinline__ void walk_matrix(const Team& team, Tile<T> tile, const Operand& operand,
                                            std::int64_t origin, Body body) {
  const bool by_rows = llabs(operand.col_stride) <= llabs(operand.row_stride);
  const SmallDivisor by_line(by_rows ? tile.cols : tile.rows);
#pragma unroll 2
  for (int at = team.rank(); at < tile.rows * tile.cols; at += team.size()) {
    const int line = by_line.quotient(at);
    const int i = by_rows ? line : at - line * tile.rows;
    const int j = by_rows ? at - line * tile.cols : line;
    body(tile(i, j), origin + element_offset(operand, i, j));
  }
}

}  // namespace matstack::detail::cuda
