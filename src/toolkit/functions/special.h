// Special functions, in double precision whatever the element type.
#pragma once

#include <numbers>

#include "toolkit/functions/basics.h"

namespace matstack::detail::toolkit {

inline constexpr double kPi = std::numbers::pi;

MATSTACK_HD inline double log_gamma(double x) {
#if defined(__CUDA_ARCH__)
  return ::lgamma(x);
#else
  // Plain lgamma writes the sign to a global variable.
  int sign = 0;
  return ::lgamma_r(x, &sign);
#endif
}

MATSTACK_HD inline double inverse_erf(double y) {
  const double size = math::fabs(y);
  if (!(size < 1)) return size == 1 ? y * Limits<double>::infinity : Limits<double>::nan;
  constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;
  if (size < 1e-9) return y * kHalfRootPi;

  // Winitzki's approximation has about three digits, and each of Halley's steps triples them.
  constexpr double kFit = 0.147;
  const double logarithm = math::log1p(-size) + math::log1p(size);
  const double middle = 2 / (kPi * kFit) + logarithm / 2;
  double x = math::sqrt(math::fabs(math::sqrt(middle * middle - logarithm / kFit) - middle));
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? math::erf(x) - size : (1 - size) - math::erfc(x);
    const double newton = excess * kHalfRootPi * math::exp(x * x);
    x -= newton / (1 + x * newton);
  }
  return math::copysign(x, y);
}

MATSTACK_HD inline double digamma_of(double x) {
  double shift = 0;
  if (x < 0) {
    const double fraction = x - math::rint(x);
    if (fraction == 0) return Limits<double>::nan;
    shift = -kPi / math::tan(kPi * fraction);
    x = 1 - x;
  }
  for (; x < 10; x += 1) shift -= 1 / x;
  // The asymptotic series, whose coefficients are the Bernoulli numbers B(2k) / 2k.
  const double w = 1 / (x * x);
  const double tail = 1.0 / 240 - w * (1.0 / 132 - w * (691.0 / 32760 - w / 12));
  const double series = w * (1.0 / 12 - w * (1.0 / 120 - w * (1.0 / 252 - w * tail)));
  return shift + (math::log(x) - 0.5 / x - series);
}

MATSTACK_HD inline double logistic_of(double x) {
  const double small = math::exp(-math::fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

MATSTACK_UNARY_FUNCTION(Erfinv, kReal, arithmetic, T(inverse_erf(x)));
MATSTACK_UNARY_FUNCTION(Lgamma, kReal, arithmetic, T(log_gamma(x)));
MATSTACK_UNARY_FUNCTION(Digamma, kReal, arithmetic, T(digamma_of(x)));
MATSTACK_UNARY_FUNCTION(Logistic, kReal, arithmetic, T(logistic_of(x)));
MATSTACK_UNARY_FUNCTION(NormalCdf, kReal, arithmetic,
                        T(math::erfc(x*(-std::numbers::sqrt2 / 2)) / 2));

}  // namespace matstack::detail::toolkit
