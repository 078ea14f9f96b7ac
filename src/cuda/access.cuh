// What WarpTeam and BlockTeam share: shuffles and quick division.
#pragma once

#include <cstdint>

#include "kernels/element.h"
#include "kernels/packet.h"
#include "matstack/detail/tile.h"

namespace matstack::detail::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

__device__ inline int floor_log2(int n) { return 31 - __clz(n); }

/// Division of numbers below 2^19, and below 2^30 / divisor, by one multiplication.
class SmallDivisor {
 public:
  __device__ explicit SmallDivisor(int divisor) {
    // The dividend is a little over 2^31, so that the quick division never errs low.
    factor_ = static_cast<unsigned>(__fdividef(0x1.000008p31F, static_cast<float>(divisor))) + 1;
  }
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

/// A warp as a team, for the serial steps of a block.
struct WholeWarp {
  __device__ static int rank() { return static_cast<int>(threadIdx.x % kWarpSize); }
  __device__ static int size() { return kWarpSize; }
  __device__ static void sync() { __syncwarp(); }
  /// A warp works on one matrix, so all its lanes hold the same mask.
  __device__ static bool any_of(bool mask) { return mask; }
  template <class T>
  __device__ static T from_leader(T value) {
    return broadcast_in_warp(value, 0);
  }
  template <class T, class Combine>
  __device__ static T reduce(T value, Combine combine) {
#pragma unroll
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      value = combine(value, exchange_in_warp(value, distance));
    }
    return value;
  }
};

/// Whether the operand's first element can be moved as one T.
template <class T>
__device__ bool has_whole_elements(const Operand& operand) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(operand.data) % sizeof(T) == 0;
  return !kIsComplex<T> || (operand.imag_offset == 1 && aligned);
}

}  // namespace matstack::detail::cuda
