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
    if constexpr (std::is_same_v<T, Complex<float>>) {
      return convert<T>(smith(convert<Wide<T>>(x), convert<Wide<T>>(y)));
    } else {
      return from_math<T>(to_math(x) / to_math(y));
    }
  }

  /// Smith's method, which vectorises. It needs the room that a wider type gives.
  MATSTACK_INLINE static Complex<double> smith(Complex<double> x, Complex<double> y) {
    // Turning both by a right angle makes the divisor's real part the larger.
    const bool turn = math::fabs(y.re) < math::fabs(y.im);
    const double a = turn ? x.im : x.re, b = turn ? -x.re : x.im;
    const double c = turn ? y.im : y.re, d = turn ? -y.re : y.im;
    const double ratio = d / (c == 0 ? 1 : c);
    const double scale = 1 / (c + d * ratio);
    return {(a + b * ratio) * scale, (b - a * ratio) * scale};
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
