// Arithmetic, comparisons and the parts of complex numbers.
#pragma once

#include "toolkit/functions/basics.h"

namespace matstack::detail::toolkit {

MATSTACK_BINARY_FUNCTION(Add, kNumeric, memory, T(wrapping(x) + wrapping(y)));
MATSTACK_BINARY_FUNCTION(Subtract, kNumeric, memory, T(wrapping(x) - wrapping(y)));
MATSTACK_BINARY_FUNCTION(Multiply, kNumeric, memory, T(wrapping(x) * wrapping(y)));
MATSTACK_UNARY_FUNCTION(Negative, kNumeric, memory, T(-wrapping(x)));
MATSTACK_UNARY_FUNCTION(Square, kNumeric, memory, Multiply{}(x, x));
MATSTACK_BINARY_FUNCTION(Minimum, kOrdered, memory, y < x || y != y ? y : x);
MATSTACK_BINARY_FUNCTION(Maximum, kOrdered, memory, y > x || y != y ? y : x);

MATSTACK_BINARY_FUNCTION(Equal, kAnyKind, memory, bool(x == y));
MATSTACK_BINARY_FUNCTION(NotEqual, kAnyKind, memory, !(x == y));
MATSTACK_BINARY_FUNCTION(Less, kOrdered, memory, x < y);
MATSTACK_BINARY_FUNCTION(LessEqual, kOrdered, memory, x <= y);
MATSTACK_BINARY_FUNCTION(Greater, kOrdered, memory, x > y);
MATSTACK_BINARY_FUNCTION(GreaterEqual, kOrdered, memory, x >= y);
MATSTACK_BINARY_FUNCTION(LogicalAnd, kBoolean, memory, bool(x bitand y));
MATSTACK_BINARY_FUNCTION(LogicalOr, kBoolean, memory, bool(x bitor y));
MATSTACK_UNARY_FUNCTION(LogicalNot, kBoolean, memory, !x);
MATSTACK_UNARY_FUNCTION(IsNan, kFloating, memory, bool(detail::is_nan(x)));
MATSTACK_UNARY_FUNCTION(IsFinite, kFloating, memory, bool(is_zero(x - x)));

MATSTACK_UNARY_FUNCTION(RealPart, kFloating, memory, real(x));
MATSTACK_UNARY_FUNCTION(ImaginaryPart, kFloating, memory, imag(x));
MATSTACK_UNARY_FUNCTION(Conjugate, kFloating, memory, conj(x));
MATSTACK_BINARY_FUNCTION(MakeComplex, kReal, memory, Complex<T>(x, y));

struct Divide : Binary<kFloating> {
  template <class T>
  MATSTACK_INLINE T operator()(T x, T y) const {
    if constexpr (kIsComplex<T>) {
      return has_shortcut(x, y) ? shortcut(x, y) : at_any_scale(x, y);
    } else {
      return x / y;
    }
  }

  // The shortcuts vectorise, unlike the standard library's division.

  MATSTACK_INLINE static bool has_shortcut(Complex<float>, Complex<float> y) {
    const float size = abs1(y);
    return (size > 0) bitand (size < std::numeric_limits<float>::infinity());
  }

  /// The wider type has room for the squares.
  MATSTACK_INLINE static Complex<float> shortcut(Complex<float> x, Complex<float> y) {
    const auto wide = convert<Complex<double>>(y);
    return convert<Complex<float>>(convert<Complex<double>>(x) * conj(wide) * (1 / abs2(wide)));
  }

  /// Whether no step of Smith's method can overflow or underflow.
  MATSTACK_INLINE static bool has_shortcut(Complex<double> x, Complex<double> y) {
    const auto is_moderate = [](double part) {
      const double size = math::fabs(part);
      return (size == 0) bitor ((size > 0x1p-240) bitand (size < 0x1p240));
    };
    return is_moderate(x.re) bitand is_moderate(x.im) bitand is_moderate(y.re) bitand
           is_moderate(y.im) bitand ((y.re != 0) bitor (y.im != 0));
  }

  /// Smith's complex division (1962).
  MATSTACK_INLINE static Complex<double> shortcut(Complex<double> x, Complex<double> y) {
    // Turning both by a right angle makes the divisor's real part the larger.
    const bool turn = math::fabs(y.re) < math::fabs(y.im);
    const double a = turn ? x.im : x.re, b = turn ? -x.re : x.im;
    const double c = turn ? y.im : y.re, d = turn ? -y.re : y.im;
    const double ratio = d / c;
    return Complex<double>(a + b * ratio, b - a * ratio) / (c + d * ratio);
  }

 private:
  /// CUDA's library scales the divisor alone, and then loses an extreme dividend.
  template <class T>
  MATSTACK_HD static T at_any_scale(T x, T y) {
    using Doubles = Complex<double>;
    const double size = abs_max(x);
    const double scale = size < 0x1p-900 ? 0x1p128 : size > 0x1p1000 ? 0x1p-8 : 1;
    return convert<T>(from_math<Doubles>(to_math(convert<Doubles>(x) * scale) /
                                         to_math(convert<Doubles>(y) * scale)));
  }
};

struct Abs : Unary<kNumeric> {
  template <class T>
  MATSTACK_INLINE RealOf<T> operator()(T x) const {
    if constexpr (kKind<T> == kInteger) {
      return x < 0 ? Negative{}(x) : x;
    } else {
      return magnitude(x);
    }
  }
};

struct Sign : Unary<kNumeric> {
  template <class T>
  MATSTACK_INLINE T operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      if (is_zero(x)) return x;
      // |x| itself can overflow.
      const T scaled = x / abs_max(x);
      return scaled / magnitude(scaled);
    } else {
      return x > 0 ? T(1) : x < 0 ? T(-1) : x;
    }
  }
};

struct Remainder : Binary<kInteger | kReal, Cost::arithmetic> {
  template <class T>
  MATSTACK_INLINE T operator()(T x, T y) const {
    const T rest = towards_zero(x, y);
    return has_wrong_sign(rest, y) ? rest + y : rest;
  }

  template <class T>
  MATSTACK_INLINE static T towards_zero(T x, T y) {
    if constexpr (kKind<T> == kInteger) {
      return y == 0 || y == -1 ? 0 : x % y;
    } else {
      return math::fmod(x, y);
    }
  }

  template <class T>
  MATSTACK_INLINE static bool has_wrong_sign(T rest, T y) {
    return y < 0 ? rest > 0 : rest < 0;
  }
};

struct FloorDivide : Binary<kInteger | kReal, Cost::arithmetic> {
  template <class T>
  MATSTACK_INLINE T operator()(T x, T y) const {
    const T rest = Remainder::towards_zero(x, y);
    const T borrowed = Remainder::has_wrong_sign(rest, y) ? 1 : 0;
    if constexpr (kKind<T> == kInteger) {
      if (y == 0) return 0;
      return y == -1 ? Negative{}(x) : x / y - borrowed;
    } else {
      // floor(x / y) can round up to a whole number, and then disagree with the remainder.
      return y == 0 ? x / y : math::rint((x - rest) / y) - borrowed;
    }
  }
};

}  // namespace matstack::detail::toolkit
