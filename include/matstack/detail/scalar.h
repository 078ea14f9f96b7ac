// The arithmetic of one lane. Kernels are written over a lane type: float or double in a GPU
// thread, or a SIMD pack on the CPU, which offers these same functions.
#pragma once

#include "matstack/detail/portable.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
struct LaneTraits {
  using Scalar = V;
  using Mask = bool;
  static constexpr int lanes = 1;
  static constexpr int registers = 1;
};
template <class V>
using ScalarOf = typename LaneTraits<V>::Scalar;
template <class V>
using MaskOf = typename LaneTraits<V>::Mask;

template <class A, class B>
inline constexpr bool kIsSame = false;
template <class A>
inline constexpr bool kIsSame<A, A> = true;

template <class R>
concept RealScalar = kIsSame<R, float> || kIsSame<R, double>;

/// IEEE 754's two formats.
template <class R>
struct Format;
template <>
struct Format<float> {
  using Bits = int;
  static constexpr int fraction_bits = 23;
  static constexpr int max_exponent = 127;
};
template <>
struct Format<double> {
  using Bits = decltype(0x100000000);  // The type that std::int64_t is.
  static constexpr int fraction_bits = 52;
  static constexpr int max_exponent = 1023;
};
template <RealScalar R>
using BitsOf = typename Format<R>::Bits;

template <class Scalar>
MATSTACK_INLINE constexpr Scalar constant_power_of_two(int exponent) {
  Scalar value = 1;
  for (int i = 0; i < exponent; ++i) value *= 2;
  for (int i = 0; i > exponent; --i) value /= 2;
  return value;
}
/// 2^Exponent.
template <class Scalar, int Exponent>
inline constexpr Scalar kPowerOfTwo = constant_power_of_two<Scalar>(Exponent);

template <class V>
struct Limits {
  using Scalar = ScalarOf<V>;
  static constexpr int fraction_bits = Format<Scalar>::fraction_bits;
  /// Of the largest power of two. It is also the bias of the exponent field.
  static constexpr int max_exponent = Format<Scalar>::max_exponent;
  static constexpr Scalar eps = kPowerOfTwo<Scalar, -fraction_bits>;
  /// The least normal number.
  static constexpr Scalar tiny = kPowerOfTwo<Scalar, 1 - max_exponent>;
  static constexpr Scalar infinity = __builtin_bit_cast(float, 0x7F800000);
  static constexpr Scalar nan = __builtin_bit_cast(float, 0x7FC00000);
};

template <class To, class From>
MATSTACK_INLINE To bit_cast(const From& from) {
  To to;
  MATSTACK_LIBC(memcpy)(&to, &from, sizeof(To));
  return to;
}

template <RealScalar R>
MATSTACK_INLINE R select(bool mask, R yes, R no) {
  return mask ? yes : no;
}
MATSTACK_INLINE bool any(bool mask) { return mask; }

// An index that depends on the data is held in a real lane, so that its masks need no conversion.
template <RealScalar R>
MATSTACK_INLINE int least_index(R index) {
  return static_cast<int>(index);
}
template <RealScalar R>
MATSTACK_INLINE int greatest_index(R index) {
  return static_cast<int>(index);
}
/// An index as a lane.
template <class V>
MATSTACK_INLINE V index_lane(int index) {
  return V(static_cast<ScalarOf<V>>(index));
}

MATSTACK_INLINE float abs(float x) { return MATSTACK_LIBC(fabsf)(x); }
MATSTACK_INLINE double abs(double x) { return MATSTACK_LIBC(fabs)(x); }
MATSTACK_INLINE float sqrt(float x) { return MATSTACK_LIBC(sqrtf)(x); }
MATSTACK_INLINE double sqrt(double x) { return MATSTACK_LIBC(sqrt)(x); }
MATSTACK_INLINE float log(float x) { return MATSTACK_LIBC(logf)(x); }
MATSTACK_INLINE double log(double x) { return MATSTACK_LIBC(log)(x); }

/// 1/x to about an ulp, for an x that is infinite, or normal with a normal reciprocal.
template <RealScalar R>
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
template <RealScalar R>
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

// These two round as sqrt() and division nearly always do, but spare a GPU the tests and the code
// for the ends of the range. The root's argument and the divisor must be normal and not huge.

template <class V>
MATSTACK_INLINE V sqrt_in_range(V x) {
#if defined(__CUDA_ARCH__)
  const V inverse = inverse_sqrt(x);
  const V estimate = x * inverse;
  return fma(fma(-estimate, estimate, x), V(0.5) * inverse, estimate);
#else
  return sqrt(x);
#endif
}

template <class V>
MATSTACK_INLINE V quotient_in_range(V x, V divisor) {
#if defined(__CUDA_ARCH__)
  const V inverse = reciprocal(divisor);
  const V estimate = x * inverse;
  return fma(fma(-estimate, divisor, x), inverse, estimate);
#else
  return x / divisor;
#endif
}

/// The larger; `kept` if `candidate` is NaN.
template <RealScalar R>
MATSTACK_INLINE R max(R kept, R candidate) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(R) == 4) return ::fmaxf(kept, candidate);
#endif
  return candidate > kept ? candidate : kept;
}
/// The smaller; `kept` if `candidate` is NaN.
template <RealScalar R>
MATSTACK_INLINE R min(R kept, R candidate) {
  return candidate < kept ? candidate : kept;
}

template <class I>
requires kIsSame<I, int> MATSTACK_INLINE I min(I x, I y) { return x < y ? x : y; }
template <class I>
requires kIsSame<I, int> MATSTACK_INLINE I max(I x, I y) { return x > y ? x : y; }

/// floor(log2|x|), read from the exponent field: -max_exponent for zero and subnormal numbers, and
/// max_exponent + 1 for infinity and NaN.
template <RealScalar R>
MATSTACK_INLINE R exponent_of(R x) {
  const auto field = static_cast<int>(bit_cast<BitsOf<R>>(abs(x)) >> Limits<R>::fraction_bits);
  return static_cast<R>(field - Limits<R>::max_exponent);
}

/// The normal power of two that comes nearest to taking |x| into [1/4, 1/2).
template <RealScalar R>
MATSTACK_INLINE R scale_to_quarter(R x) {
  // For the largest x the difference of the exponent fields wraps, into a negative number.
  constexpr R kMost = kPowerOfTwo<R, Limits<R>::max_exponent - 2>;
  const BitsOf<R> field = bit_cast<BitsOf<R>>(x) & bit_cast<BitsOf<R>>(R{Limits<R>::infinity});
  return max(R{Limits<R>::tiny}, bit_cast<R>(bit_cast<BitsOf<R>>(R{kMost}) - field));
}

/// 2^exponent, for a whole exponent in the range of normal numbers.
template <RealScalar R>
MATSTACK_INLINE R power_of_two(R exponent) {
  const BitsOf<R> field = static_cast<int>(exponent) + Limits<R>::max_exponent;
  return bit_cast<R>(field << Limits<R>::fraction_bits);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
