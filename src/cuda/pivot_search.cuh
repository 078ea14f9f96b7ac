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

/// A number that is not negative, and sorts as pivots rank, with NaN last.
template <class T>
__device__ __forceinline__ BitsOf<RealOf<T>> pivot_key(T entry) {
  using Bits = BitsOf<RealOf<T>>;
  return bit_cast<Bits>(abs1(entry)) & std::numeric_limits<Bits>::max();
}

/// True in one lane of each group: the first that has its greatest key.
template <int Size, class Bits>
__device__ __forceinline__ bool holds_greatest(Bits key) {
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned group = kWholeWarp >> (kWarpSize - Size) << (lane - lane % Size);
  const auto holders_of_greatest = [&](int part) {
    return __ballot_sync(kWholeWarp, part == greatest_in_group<Size>(part)) & group;
  };
  unsigned winners = holders_of_greatest(static_cast<int>(key >> (8 * sizeof(Bits) - 32)));
  const bool tied = (winners & (winners - 1)) != 0;
  if (sizeof(Bits) > 4 && (Size == kWarpSize ? tied : __any_sync(kWholeWarp, tied))) {
    const int low = static_cast<int>(static_cast<unsigned>(key) >> 1);
    winners = holders_of_greatest((winners >> lane & 1) != 0 ? low : -1);
  }
  return (winners & -winners) == 1U << lane;
}

/// Which of this thread's entries is the greatest of its group's `candidates`, or -1. `candidates`
/// has a bit for each entry.
template <int Size, class T, int Count>
__device__ __forceinline__ int find_pivot(const T (&entries)[Count], unsigned candidates) {
  BitsOf<RealOf<T>> best = -1;
  int best_entry = -1;
#pragma unroll
  for (int r = 0; r < Count; ++r) {
    if ((candidates >> r & 1) != 0 && pivot_key(entries[r]) > best) {
      best = pivot_key(entries[r]);
      best_entry = r;
    }
  }
  return holds_greatest<Size>(best) ? best_entry : -1;
}

}  // namespace matstack::detail::cuda
