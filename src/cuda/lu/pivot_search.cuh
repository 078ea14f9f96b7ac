// Finds a pivot among the few candidates that each thread of a group holds. Like BLAS's iamax, it
// ranks complex numbers by |re| + |im|. Unlike it, it always takes a NaN for the greatest.
#pragma once

#include <bit>
#include <limits>

#include "cuda/access.cuh"

namespace matstack::detail::cuda {

template <std::floating_point V>
__device__ __forceinline__ int top_bits(V x) {
  return static_cast<int>(bit_cast<BitsOf<V>>(x) >> (8 * sizeof(V) - 32));
}

/// The top 32 bits of |x|. They sort as magnitudes do, with NaN last.
template <std::floating_point V>
__device__ __forceinline__ int leading_bits(V x) {
  return top_bits(x) & 0x7FFFFFFF;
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

/// The rows that have yet to be a pivot row. Member m of a group of `Size` lanes holds the rows
/// m, m + Size and so on, `Count` in all.
///
/// A row's number takes the place of its key's lowest bits, so that one maximum names the winner.
/// Only where those bits could have decided are the whole keys compared.
template <int Size, int Count>
class Candidates {
 public:
  __device__ __forceinline__ Candidates(int member, int rows) {
#pragma unroll
    for (int r = 0; r < Count; ++r) {
      tags_[r] = member + r * Size < rows ? kTagBits - member - r * Size : kRetired;
    }
  }

  /// Marks and retires the row with the greatest entry, or without `pivoting` the first.
  template <class T>
  __device__ __forceinline__ void choose(const T (&entries)[Count], bool pivoting,
                                         bool (&chosen)[Count]) {
    const int kept = pivoting ? ~(kRetired | kTagBits) : 0;
    int keys[Count];
    int best = kRetired;
#pragma unroll
    for (int r = 0; r < Count; ++r) {
      keys[r] = (top_bits(kIsComplex<T> ? abs1(entries[r]) : real(entries[r])) & kept) | tags_[r];
      best = ::max(best, keys[r]);
    }
    best = greatest_in_group<Size>(best);
    bool close = false;
#pragma unroll
    for (int r = 0; r < Count; ++r) close |= static_cast<unsigned>(best - 1) - keys[r] < kTagBits;
    if (__any_sync(kWholeWarp, close && pivoting)) [[unlikely]] {
      best = key_of_greatest(entries, keys);
    }
#pragma unroll
    for (int r = 0; r < Count; ++r) {
      chosen[r] = keys[r] == best;
      if (chosen[r]) tags_[r] = kRetired;
    }
  }

 private:
  static constexpr int kTagBits = std::bit_ceil(unsigned{Size * Count}) - 1;
  static constexpr int kRetired = std::numeric_limits<int>::min();

  /// Compares whole magnitudes, and returns the winner's key in its lane. The other lanes get -1,
  /// which is no row's key.
  template <class T>
  __device__ __forceinline__ int key_of_greatest(const T (&entries)[Count],
                                                 const int (&keys)[Count]) const {
    BitsOf<RealOf<T>> greatest = -1;
    int key = 0;
#pragma unroll
    for (int r = 0; r < Count; ++r) {
      if (tags_[r] != kRetired && pivot_key(entries[r]) > greatest) {
        greatest = pivot_key(entries[r]);
        key = keys[r];
      }
    }
    return holds_greatest<Size>(greatest) ? key : -1;
  }

  int tags_[Count];
};

}  // namespace matstack::detail::cuda
