// What the platform's own library computes.
#pragma once

#include "toolkit/functions/basics.h"

namespace matstack::detail::toolkit {

#define MATSTACK_FROM_LIBRARY(Name, name, kinds) \
  MATSTACK_UNARY_FUNCTION(Name, kinds, arithmetic, from_math<T>(math::name(to_math(x))))

MATSTACK_FROM_LIBRARY(Sqrt, sqrt, kFloating);
MATSTACK_FROM_LIBRARY(Exp, exp, kFloating);
MATSTACK_FROM_LIBRARY(Log, log, kFloating);
MATSTACK_FROM_LIBRARY(Sin, sin, kFloating);
MATSTACK_FROM_LIBRARY(Cos, cos, kFloating);
MATSTACK_FROM_LIBRARY(Tan, tan, kFloating);
MATSTACK_FROM_LIBRARY(Sinh, sinh, kFloating);
MATSTACK_FROM_LIBRARY(Cosh, cosh, kFloating);
MATSTACK_FROM_LIBRARY(Tanh, tanh, kFloating);
MATSTACK_FROM_LIBRARY(Expm1, expm1, kReal);
MATSTACK_FROM_LIBRARY(Log1p, log1p, kReal);
MATSTACK_FROM_LIBRARY(Log2, log2, kReal);
MATSTACK_FROM_LIBRARY(Log10, log10, kReal);
MATSTACK_FROM_LIBRARY(Asin, asin, kReal);
MATSTACK_FROM_LIBRARY(Acos, acos, kReal);
MATSTACK_FROM_LIBRARY(Atan, atan, kReal);
MATSTACK_FROM_LIBRARY(Asinh, asinh, kReal);
MATSTACK_FROM_LIBRARY(Acosh, acosh, kReal);
MATSTACK_FROM_LIBRARY(Atanh, atanh, kReal);
MATSTACK_FROM_LIBRARY(Erf, erf, kReal);
MATSTACK_FROM_LIBRARY(Erfc, erfc, kReal);

#undef MATSTACK_FROM_LIBRARY

MATSTACK_UNARY_FUNCTION(Floor, kReal, memory, math::floor(x));
MATSTACK_UNARY_FUNCTION(Ceil, kReal, memory, math::ceil(x));
MATSTACK_UNARY_FUNCTION(Trunc, kReal, memory, math::trunc(x));
MATSTACK_UNARY_FUNCTION(Round, kReal, memory, math::rint(x));
MATSTACK_UNARY_FUNCTION(Angle, kFloating, arithmetic, math::atan2(imag(x), real(x)));
MATSTACK_BINARY_FUNCTION(Atan2, kReal, arithmetic, math::atan2(x, y));
MATSTACK_BINARY_FUNCTION(Hypot, kReal, arithmetic, math::hypot(x, y));

struct Pow : Binary<kFloating, Cost::arithmetic> {
  template <class T>
  MATSTACK_INLINE T operator()(T x, T y) const {
    // The complex power goes through log(x).
    if (is_zero(y)) return constant<T>(1);
    if (kIsComplex<T> && is_zero(x) && real(y) > 0) return constant<T>(0);
    return from_math<T>(math::pow(to_math(x), to_math(y)));
  }
};

}  // namespace matstack::detail::toolkit
