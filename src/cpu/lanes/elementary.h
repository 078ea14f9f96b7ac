// Elementary functions of packs, to a few ulps. Each reduces its argument, and sums a Taylor series
// for as long as its terms count.
#pragma once

#include "cpu/lanes/pack.h"
#include "matstack/detail/range.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class S>
struct Elementary {
  using V = Pack<S>;
  using Bits = Native<BitsOf<S>>;

  MATSTACK_INLINE static V of(double number) { return V(static_cast<S>(number)); }
  MATSTACK_INLINE static V infinity() { return V(Limits<S>::infinity); }

  MATSTACK_INLINE static V copysign(V size, V sign) {
    const Bits bit = bit_cast<Bits>((-V(0)).native);
    return bit_cast<Native<S>>((bit_cast<Bits>(size.native) & ~bit) |
                               (bit_cast<Bits>(sign.native) & bit));
  }

  /// Ties go to the even number.
  MATSTACK_INLINE static V round(V x) {
    const V whole(kPowerOfTwo<S, Limits<S>::fraction_bits>);
    return select(abs(x) < whole, copysign(abs(x) + whole - whole, x), x);
  }
  MATSTACK_INLINE static V floor(V x) {
    const V near = round(x);
    return select(near > x, near - V(1), near);
  }

  static V exp(V x) {
    const Exponential parts(x);
    return parts.scaled(parts.excess + V(1));
  }

  static V expm1(V x) {
    const Exponential parts(x);
    const V scale = power_of_two(clamp_exponent(parts.exponent));
    const V near = select(is_zero(x), x, scale * parts.excess + (scale - V(1)));
    return select(x > V(40), parts.scaled(parts.excess + V(1)), near);
  }

  /// exponent·`per_octave` + log(mantissa)·`per_nat`.
  static V log(V x, double per_octave = kLog2, double per_nat = 1) {
    constexpr int kShift = Limits<S>::fraction_bits + 1;
    const auto is_subnormal = x < V(Limits<S>::tiny);
    const V normal = select(is_subnormal, x * V(kPowerOfTwo<S, kShift>), x);
    const Bits fraction = bit_cast<Bits>(normal.native) & ((BitsOf<S>{1} << (kShift - 1)) - 1);
    const V mantissa = bit_cast<Native<S>>(fraction | bit_cast<Bits>(V(1).native));
    const auto is_high = mantissa > of(1.41421356237309504880);
    const V exponent =
        exponent_of(normal) + select(is_high, V(1), V(0)) - select(is_subnormal, V(kShift), V(0));
    // log(1 + f) is 2·atanh(s), and f - s·f is 2·s.
    const V f = select(is_high, mantissa * V(0.5), mantissa) - V(1);
    const V s = f / (f + V(2));
    const V tail =
        s * s * series < kSingle ? 5 : 11 > (s * s, [](int k) { return 2.0 / (2 * k + 3); });
    const V result = exponent * of(per_octave) + (f - s * (f - tail)) * of(per_nat);
    const V special = select(x < V(0), not_a_number<V>(), select(is_zero(x), -infinity(), x));
    return select((x > V(0)) & (x < infinity()), result, special);
  }

  /// The second term makes up for the rounding of 1 + x.
  static V log1p(V x) {
    const V sum = x + V(1);
    const V result = log(sum);
    const auto is_usual = (sum > V(0)) & (sum < infinity());
    return select(sum == V(1), x, select(is_usual, result + (x - (sum - V(1))) / sum, result));
  }

  static V tanh(V x) {
    const V grown = expm1(min(abs(x), V(20)) * V(2));
    return copysign(grown / (grown + V(2)), x);
  }

  /// The exponential is applied in halves, since it overflows a little before these do.
  static V sinh(V x) {
    const V grown = expm1(abs(x));
    const V half = exp(abs(x) * V(0.5));
    const V near = (grown + grown / (grown + V(1))) * V(0.5);
    return copysign(select(abs(x) > V(40), half * V(0.5) * half, near), x);
  }
  static V cosh(V x) {
    const V whole = exp(abs(x));
    const V half = exp(abs(x) * V(0.5));
    return select(abs(x) > V(40), half * V(0.5) * half, (whole + V(1) / whole) * V(0.5));
  }

  static V asinh(V x) {
    const V size = abs(x);
    const V near = size + size * size / (V(1) + sqrt(size * size + V(1)));
    return copysign(log1p_or_far(size, near), x);
  }
  static V acosh(V x) {
    const V excess = x - V(1);
    const V result = log1p_or_far(x, excess + sqrt(excess * (x + V(1))));
    return select(x < V(1), not_a_number<V>(), result);
  }
  static V atanh(V x) {
    const V size = abs(x);
    return copysign(log1p((size + size) / (V(1) - size)) * V(0.5), x);
  }

  /// sin(x + quarters·π/2).
  static V sin(V x, int quarters) {
    const V turns = round(x * of(0.636619772367581343076));
    // These add up to π/2, and all but the last are so short that their products are exact.
    const V r = x - turns * of(kSingle ? 0x1.92p0 : 0x1.921fb544p0) -
                turns * of(kSingle ? 0x1.fb4p-12 : 0x1.0b4611a6p-34) -
                turns * of(kSingle ? 0x1.444p-24 : 0x1.3198a2ep-69) -
                turns * of(kSingle ? 0x1.68c234p-39 : 0x1.b839a252049c1p-104);
    const V square = r * r;
    constexpr int kTerms = kSingle ? 5 : 9;
    const V sine = r - r * square * series<kTerms>(-square, [](int k) {
                         return inverse_factorial(2 * k + 3);
                       });
    const V cosine =
        V(1) - square * series<kTerms>(-square, [](int k) { return inverse_factorial(2 * k + 2); });
    const V phase = turns + index_lane<V>(quarters);
    const V quadrant = phase - V(4) * floor(phase * V(0.25));
    const V size = select((quadrant == V(1)) | (quadrant == V(3)), cosine, sine);
    V result = select(quadrant > V(1), -size, size);
    if (quarters == 0) result = select(is_zero(x), x, result);
    constexpr S kMostReduced = kSingle ? 4000 : 1000000;
    if (!any(abs(x) > V(kMostReduced))) return result;
    for (int lane = 0; lane < V::kLanes; ++lane) {
      if (!(detail::abs(x[lane]) > kMostReduced)) continue;
      result.native[lane] =
          static_cast<S>(quarters == 0 ? __builtin_sin(x[lane]) : __builtin_cos(x[lane]));
    }
    return result;
  }

  static V atan2(V y, V x) {
    constexpr double kPi = 3.14159265358979323846;
    const auto is_steep = abs(y) > abs(x);
    const V large = select(is_steep, abs(y), abs(x));
    const V small = select(is_steep, abs(x), abs(y));
    const V ratio = select(large == small, select(is_zero(large), V(0), V(1)), small / large);
    // Above tan(π/12), the angle is measured from π/6.
    const auto is_high = ratio > of(0.267949192431122706473);
    const V tangent = of(0.577350269189625764509);
    const V t = select(is_high, (ratio - tangent) / (V(1) + ratio * tangent), ratio);
    const V tail = series < kSingle ? 6 : 14 > (-t * t, [](int k) { return 1.0 / (2 * k + 3); });
    V angle = t - t * t * t * tail + select(is_high, of(kPi / 6), V(0));
    angle = select(is_steep, of(kPi / 2) - angle, angle);
    return copysign(select(copysign(V(1), x) < V(0), of(kPi) - angle, angle), y);
  }

  static V hypot(V x, V y) {
    const V size = modulus(Complex<V>(x, y));
    return select((abs(x) == infinity()) | (abs(y) == infinity()), infinity(), size);
  }

 private:
  static constexpr bool kSingle = sizeof(S) == 4;
  static constexpr double kLog2 = 0.693147180559945309417;

  static constexpr double inverse_factorial(int n) {
    double factorial = 1;
    for (int k = 2; k <= n; ++k) factorial *= k;
    return 1 / factorial;
  }

  /// The sum of coefficient(k)·xᵏ, for k below `Terms`.
  template <int Terms, int First = 0, class Coefficient>
  MATSTACK_INLINE static V series(V x, Coefficient coefficient) {
    constexpr double kFirst = Coefficient{}(First);
    if constexpr (First + 1 == Terms) {
      return of(kFirst);
    } else {
      return of(kFirst) + x * series<Terms, First + 1>(x, coefficient);
    }
  }

  /// log1p(near), or log(2·size) where `near` might overflow.
  MATSTACK_INLINE static V log1p_or_far(V size, V near) {
    const auto is_far = size > V(0x1p28);
    return log1p(select(is_far, size - V(1), near)) + select(is_far, of(kLog2), V(0));
  }

  /// eˣ = 2^exponent·(1 + excess).
  struct Exponential {
    MATSTACK_INLINE explicit Exponential(V x) {
      const V limit(kSingle ? 110 : 750);
      x = max(min(x, limit), -limit);
      exponent = round(select(is_nan(x), V(0), x) * of(1 / kLog2));
      const V r = x - exponent * of(kSingle ? 0x1.62ep-1 : 0x1.62e42feep-1) -
                  exponent * of(kSingle ? 0x1.0bfbe8p-15 : 0x1.a39ef35793c76p-33);
      excess = r + r * r * series < kSingle
                   ? 6
                   : 12 > (r, [](int k) { return inverse_factorial(k + 2); });
    }

    [[nodiscard]] MATSTACK_INLINE V scaled(V x) const {
      const V half = half_exponent(exponent);
      return x * power_of_two(half) * power_of_two(exponent - half);
    }

    V exponent;
    V excess;
  };
};

// As matstack/detail/scalar_functions.h has them for one lane.
template <class S>
Pack<S> exponential(Pack<S> x) {
  return Elementary<S>::exp(x);
}
template <class S>
Pack<S> logarithm(Pack<S> x) {
  return Elementary<S>::log(x);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
