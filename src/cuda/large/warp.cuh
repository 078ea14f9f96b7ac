// Reductions over a whole warp. Every lane gets the result.
#pragma once

#include "kernels/complex.h"

namespace matstack::detail::cuda::large::warp {

inline constexpr int kLanes = 32;

template <class T, class Combine>
__device__ T reduce(T value, Combine combine) {
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffffU, value, distance));
  }
  return value;
}

template <class T>
__device__ T sum(T value) {
  if constexpr (kIsComplex<T>) {
    return {sum(value.re), sum(value.im)};
  } else {
    return reduce(value, [](T x, T y) { return x + y; });
  }
}

template <class T>
__device__ T largest(T value) {
  return reduce(value, [](T x, T y) { return x > y ? x : y; });
}

template <class T>
__device__ T smallest(T value) {
  return reduce(value, [](T x, T y) { return x < y ? x : y; });
}

}  // namespace matstack::detail::cuda::large::warp
