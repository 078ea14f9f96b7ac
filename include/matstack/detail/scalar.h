// The arithmetic of one lane. Kernels are written over a lane type: float or double in a GPU
// thread, or a SIMD pack on the CPU, which offers these same functions.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>

#include "matstack/detail/portable.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
struct LaneTraits {
  using Scalar = V;
  using Mask = bool;
  static constexpr int lanes = 1;
};
template <class V>
using ScalarOf = typename LaneTraits<V>::Scalar;
template <class V>
using MaskOf = typename LaneTraits<V>::Mask;

template <class V>
struct Limits {
  using Scalar = ScalarOf<V>;
  static constexpr Scalar eps = std::numeric_limits<Scalar>::epsilon();
  /// The least normal number.
  static constexpr Scalar tiny = std::numeric_limits<Scalar>::min();
  static constexpr Scalar infinity = std::numeric_limits<Scalar>::infinity();
  static constexpr Scalar nan = std::numeric_limits<Scalar>::quiet_NaN();
  static constexpr int fraction_bits = std::numeric_limits<Scalar>::digits - 1;
  /// Of the largest power of two. It is also the bias of the exponent field.
  static constexpr int max_exponent = std::numeric_limits<Scalar>::max_exponent - 1;
};

/// 2^Exponent, as a constant.
template <class Scalar, int Exponent>
inline constexpr Scalar kPowerOfTwo = [] {
  Scalar value = 1;
  for (int i = 0; i < Exponent; ++i) value *= 2;
  for (int i = 0; i > Exponent; --i) value /= 2;
  return value;
}();

template <std::floating_point R>
using BitsOf = std::conditional_t<sizeof(R) == 4, std::int32_t, std::int64_t>;

template <class To, class From>
MATSTACK_INLINE To bit_cast(const From& from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <std::floating_point R>
MATSTACK_INLINE R select(bool mask, R yes, R no) {
  return mask ? yes : no;
}
MATSTACK_INLINE bool any(bool mask) { return mask; }

// An index that depends on the data is held in a real lane, so that its masks need no conversion.
template <std::floating_point R>
MATSTACK_INLINE int least_index(R index) {
  return static_cast<int>(index);
}
template <std::floating_point R>
MATSTACK_INLINE int greatest_index(R index) {
  return static_cast<int>(index);
}
/// An index as a lane.
template <class V>
MATSTACK_INLINE V index_lane(int index) {
  return V(static_cast<ScalarOf<V>>(index));
}

MATSTACK_INLINE float abs(float x) { return ::fabsf(x); }
MATSTACK_INLINE double abs(double x) { return ::fabs(x); }
MATSTACK_INLINE float sqrt(float x) { return ::sqrtf(x); }
MATSTACK_INLINE double sqrt(double x) { return ::sqrt(x); }
MATSTACK_INLINE float log(float x) { return ::logf(x); }
MATSTACK_INLINE double log(double x) { return ::log(x); }

/// 1/x to about an ulp, for an x that is infinite, or normal with a normal reciprocal.
template <std::floating_point R>
MATSTACK_INLINE R reciprocal(R x) {
#if defined(__CUDA_ARCH__)
  R estimate;
  if constexpr (sizeof(R) == 4) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
  }
  const R error = 1 - x * estimate;
  const R correction = sizeof(R) == 4 ? error : error + error * error;
  return estimate == 0 ? estimate : estimate + estimate * correction;
#else
  return 1 / x;
#endif
}

/// 1/sqrt(x) to about an ulp, for a normal x.
template <std::floating_point R>
MATSTACK_INLINE R inverse_sqrt(R x) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(R) == 4) {
    float estimate;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return fmaf(0.5F * estimate, fmaf(-x * estimate, estimate, 1.0F), estimate);
  } else {
    double estimate;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double error = fma(-x * estimate, estimate, 1.0);
    return fma(estimate * error, fma(error, 0.375, 0.5), estimate);
  }
#else
  return 1 / sqrt(x);
#endif
}

/// The larger; `kept` if `candidate` is NaN.
template <std::floating_point R>
MATSTACK_INLINE R max(R kept, R candidate) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(R) == 4) return ::fmaxf(kept, candidate);
#endif
  return candidate > kept ? candidate : kept;
}
/// The smaller; `kept` if `candidate` is NaN.
template <std::floating_point R>
MATSTACK_INLINE R min(R kept, R candidate) {
  return candidate < kept ? candidate : kept;
}

template <std::same_as<int> I>
MATSTACK_INLINE I min(I x, I y) {
  return x < y ? x : y;
}
template <std::same_as<int> I>
MATSTACK_INLINE I max(I x, I y) {
  return x > y ? x : y;
}

/// floor(log2|x|), read from the exponent field: -max_exponent for zero and subnormal numbers, and
/// max_exponent + 1 for infinity and NaN.
template <std::floating_point R>
MATSTACK_INLINE R exponent_of(R x) {
  const auto field = static_cast<int>(bit_cast<BitsOf<R>>(abs(x)) >> Limits<R>::fraction_bits);
  return static_cast<R>(field - Limits<R>::max_exponent);
}

/// The normal power of two that comes nearest to taking |x| into [1/4, 1/2).
template <std::floating_point R>
MATSTACK_INLINE R scale_to_quarter(R x) {
  // For the largest x the difference of the exponent fields wraps, into a negative number.
  constexpr R kMost = kPowerOfTwo<R, Limits<R>::max_exponent - 2>;
  const BitsOf<R> field = bit_cast<BitsOf<R>>(x) & bit_cast<BitsOf<R>>(R{Limits<R>::infinity});
  return max(R{Limits<R>::tiny}, bit_cast<R>(bit_cast<BitsOf<R>>(R{kMost}) - field));
}

/// 2^exponent, for a whole exponent in the range of normal numbers.
template <std::floating_point R>
MATSTACK_INLINE R power_of_two(R exponent) {
  const BitsOf<R> field = static_cast<int>(exponent) + Limits<R>::max_exponent;
  return bit_cast<R>(field << Limits<R>::fraction_bits);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
