// The functions of real eigenvalues that the matrix functions extend.
#pragma once

#include "matstack/detail/scaling.h"

namespace matstack::detail {

enum class MatrixFunction { exponential, logarithm, square_root, power };

}  // namespace matstack::detail

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr int kStatusNoPrincipalValue = -3;

// The CPU has these two for its packs as well.
MATSTACK_INLINE float exponential(float x) { return MATSTACK_LIBC(expf)(x); }
MATSTACK_INLINE double exponential(double x) { return MATSTACK_LIBC(exp)(x); }
template <RealScalar R>
MATSTACK_INLINE R logarithm(R x) {
  return log(x);
}

template <class V>
inline constexpr ScalarOf<V> kLogOfTwo = static_cast<ScalarOf<V>>(0.693147180559945309417);

/// For an x of less than a quarter of 1/eps.
template <class V>
MATSTACK_INLINE V nearest_whole(V x) {
  return half_exponent(x + x);
}

template <class V>
MATSTACK_INLINE MaskOf<V> is_whole(V x) {
  return nearest_whole(x) == x;
}

/// factor·2^exponent, which may be beyond the type's range.
template <class V>
struct WideNumber {
  V factor;
  V exponent;
};

/// (2^exponent·e^rest)^p. The whole part of p·exponent is split off exactly, since its rounding
/// would cost the power of a huge number hundreds of ulps.
template <class V>
MATSTACK_INLINE WideNumber<V> wide_power(V exponent, V rest, V p) {
  const V coarse = nearest_whole(p * V(256)) * V(1.0 / 256);
  const V whole = nearest_whole(p * (exponent + rest * V(1 / kLogOfTwo<V>)));
  const V octaves = (coarse * exponent - whole) + (p - coarse) * exponent;
  return {exponential(octaves * V(kLogOfTwo<V>) + p * rest), whole};
}

/// For an x that is not negative unless p is whole, nor zero if p is negative.
template <class V>
MATSTACK_INLINE V real_power(V x, V p) {
  const V size = select(is_zero(x), V(1), abs(x));
  const V exponent = clamp_exponent(exponent_of(size * V(0.75)) + V(1));
  const WideNumber<V> power = wide_power(exponent, logarithm(size * power_of_two(-exponent)), p);
  const V result = times_power_of_two(power.factor, power.exponent);
  const auto is_odd = !is_whole(p * V(0.5));
  return select(is_zero(x) & (p > V(0)), V(0), select((x < V(0)) & is_odd, -result, result));
}

/// The eigenvalues of a function of a Hermitian matrix, from its own.
template <class V>
class SpectralMap {
 public:
  /// `least` and `most` are the extreme eigenvalues, of a matrix of order n.
  MATSTACK_INLINE SpectralMap(MatrixFunction function, V p, V least, V most, int n)
      : function_(function), p_(p) {
    const V rounding = max(abs(least), abs(most)) * (index_lane<V>(8 * n) * V(Limits<V>::eps));
    const auto is_negative = least < -rounding;
    const auto never = V(0) > V(0);
    takes_any_ = function == MatrixFunction::power ? is_whole(p) : never;
    fails_ = never;
    if (function == MatrixFunction::logarithm) fails_ = (least < V(0)) | is_zero(least);
    if (function == MatrixFunction::square_root) fails_ = is_negative;
    if (function == MatrixFunction::power) fails_ = is_negative & !takes_any_;
  }

  /// Whether the function has no value there. NaN, from an earlier failure, is not another.
  [[nodiscard]] MATSTACK_INLINE MaskOf<V> fails_at(V value) const {
    if (function_ != MatrixFunction::power) return fails_;
    return fails_ | ((p_ < V(0)) & is_zero(admitted(value)));
  }

  MATSTACK_INLINE V operator()(V value) const {
    if (function_ == MatrixFunction::exponential) return exponential(value);
    if (function_ == MatrixFunction::logarithm) return logarithm(value);
    if (function_ == MatrixFunction::square_root) return sqrt(admitted(value));
    return real_power(admitted(value), p_);
  }

 private:
  [[nodiscard]] MATSTACK_INLINE V admitted(V value) const {
    return select(takes_any_ | !(value < V(0)), value, V(0));
  }

  MatrixFunction function_;
  V p_;
  MaskOf<V> takes_any_;
  MaskOf<V> fails_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
