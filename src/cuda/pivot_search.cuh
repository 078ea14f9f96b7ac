// Finds a pivot among the few candidates that each thread of a group holds.
#pragma once

#include <limits>

#include "cuda/access.cuh"

namespace matstack::detail::cuda {

/// The top 32 bits of |x|. They sort as magnitudes do, with NaN last.
template <std::floating_point V>
__device__ __forceinline__ int leading_bits(V x) {
  return static_cast<int>(bit_cast<BitsOf<V>>(x) >> (8 * sizeof(V) - 32)) & 0x7FFFFFFF;
}

/// Over each group of `Size` adjacent lanes.
template <int Size>
__device__ __forceinline__ int greatest_in_group(int key) {
  int distance = Size / 2;
#if __CUDA_ARCH__ >= 800
  if constexpr (Size == kWarpSize) {
    key = __reduce_max_sync(kWholeWarp, key);
    distance = 0;
  }
#endif
#pragma unroll
  for (; distance > 0; distance /= 2) key = ::max(key, exchange_in_warp(key, distance));
  return key;
}

/// Which of this thread's entries is the greatest of its group's `candidates`, or -1. `candidates`
/// has a bit for each entry.
template <int Size, class T, int Count>
__device__ __forceinline__ int find_pivot(const T (&entries)[Count], unsigned candidates) {
  using Bits = BitsOf<RealOf<T>>;
  Bits best = -1;
  int best_entry = -1;
#pragma unroll
  for (int r = 0; r < Count; ++r) {
    const Bits size = bit_cast<Bits>(abs1(entries[r])) & std::numeric_limits<Bits>::max();
    if ((candidates >> r & 1) != 0 && size > best) {
      best = size;
      best_entry = r;
    }
  }
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned group = kWholeWarp >> (kWarpSize - Size) << (lane - lane % Size);
  const auto holders_of_greatest = [&](int key) {
    return __ballot_sync(kWholeWarp, key == greatest_in_group<Size>(key)) & group;
  };
  unsigned winners = holders_of_greatest(static_cast<int>(best >> (8 * sizeof(Bits) - 32)));
  if (sizeof(Bits) > 4 && __any_sync(kWholeWarp, (winners & (winners - 1)) != 0)) {
    const int low = static_cast<int>(static_cast<unsigned>(best) >> 1);
    winners = holders_of_greatest((winners >> lane & 1) != 0 ? low : -1);
  }
  return (winners & -winners) == 1U << lane ? best_entry : -1;
}

}  // namespace matstack::detail::cuda
