// Keeps intermediate values inside the floating-point range, by exact powers of two.
// Exponents are whole numbers held in real lanes.
#pragma once

#include "matstack/detail/complex.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The nearest exponent for which 2^e and 2^-e are both normal.
template <class V>
MATSTACK_INLINE V clamp_exponent(V exponent) {
  const V limit(Limits<V>::max_exponent - 1);
  return min(limit, max(-limit, exponent));
}

/// x·2^exponent for any whole exponent. No step leaves the range unless the result does.
template <class T>
MATSTACK_INLINE T times_power_of_two(T x, RealOf<T> exponent) {
  for (int step = 0; step < 3; ++step) {
    const auto part = clamp_exponent(exponent);
    x = x * power_of_two(part);
    exponent = exponent - part;
  }
  return x;
}

/// The exponent that takes `largest` into [1, 2), or as near as one step can.
template <class V>
MATSTACK_INLINE V unit_exponent(V largest) {
  return clamp_exponent(-exponent_of(largest));
}

/// Elimination might leave the range on a matrix larger than this, or smaller than its reciprocal.
template <class V>
inline constexpr ScalarOf<V> kExtreme = kPowerOfTwo<ScalarOf<V>, Limits<V>::max_exponent / 4>;

/// Of an entry that leaves room for the pivots to grow.
template <class V>
inline constexpr ScalarOf<V> kMostSafeExponent = Limits<V>::max_exponent - 8;

/// kExtreme for a Cholesky factor, which a solution is divided by twice.
template <class V>
inline constexpr ScalarOf<V> kExtremeRoot = kPowerOfTwo<ScalarOf<V>, Limits<V>::max_exponent / 8>;

template <class V>
MATSTACK_INLINE MaskOf<V> is_extreme(V largest, ScalarOf<V> limit = kExtreme<V>) {
  return (largest > V(limit)) | ((largest < V(1 / limit)) & (largest > V(0)));
}

/// Half of a whole exponent, rounded to a whole one.
template <class V>
MATSTACK_INLINE V half_exponent(V exponent) {
  const V rounder(3 * kPowerOfTwo<ScalarOf<V>, Limits<V>::fraction_bits - 1>);
  return exponent * V(0.5) + rounder - rounder;
}

/// The exponent that centres a matrix's non-zero magnitudes on 1. Scaling the largest to 1 instead
/// would flush the small entries of diag(1e300, 1e-300). One stray entry must not push the rest so
/// far that the solution for an ordinary right-hand side, one within `limit`, leaves the range.
template <class V>
MATSTACK_INLINE V centring_exponent(V largest, V smallest, ScalarOf<V> limit = kExtreme<V>) {
  const V most = exponent_of(largest);
  const V least = exponent_of(smallest);
  const V band(3 * exponent_of(limit) - 8);
  const V highest = max(V(0), band - most);
  // Yet the largest entries must have room to grow.
  const V lowest = min(min(V(0), -band - least), V(kMostSafeExponent<V>) - most);
  return clamp_exponent(min(highest, max(lowest, -half_exponent(most + least))));
}

/// Divides by multiplying. The reciprocal is kept in two factors, since that of a subnormal
/// overflows, and so does |z|² of a large complex number.
template <class T>
class Divisor {
 public:
  using Real = RealOf<T>;

  Divisor() = default;
  MATSTACK_INLINE explicit Divisor(T value) : scale_(scale_to_quarter(abs_max(value))) {
    const T scaled = value * scale_;
    if constexpr (kIsComplex<T>) {
      reciprocal_ = conj(scaled) * reciprocal(abs2(scaled));
    } else {
      reciprocal_ = reciprocal(scaled);
    }
  }

  [[nodiscard]] MATSTACK_INLINE T divide(T x) const { return (x * scale_) * reciprocal_; }

 private:
  T reciprocal_;
  Real scale_;
};

/// |x|, without overflow or underflow.
template <class T>
MATSTACK_INLINE RealOf<T> modulus(T x) {
  if constexpr (kIsComplex<T>) {
    const auto exponent = unit_exponent(abs_max(x));
    return sqrt(abs2(x * power_of_two(exponent))) * power_of_two(-exponent);
  } else {
    return abs(x);
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
