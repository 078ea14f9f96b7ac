// What the functions of an element share. Each is a struct whose `operator()<T>` takes `Inputs<T>`,
// for the element types T in `kKinds`, on either device.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#if defined(__CUDACC__)
#include <cuda/std/cmath>
#include <cuda/std/complex>
#endif

#include "toolkit/kinds.h"

namespace matstack::detail::toolkit {

#if defined(__CUDACC__)
namespace math = ::cuda::std;
#else
namespace math = ::std;
#endif

template <class... T>
struct Types {};

/// Only a function that memory limits is worth unrolling, or building for wider vectors.
enum class Cost { memory, arithmetic };

template <Kinds Admitted, Cost Limit = Cost::memory>
struct Unary {
  static constexpr Kinds kKinds = Admitted;
  static constexpr Cost kCost = Limit;
  template <class T>
  using Inputs = Types<T>;
};

template <Kinds Admitted, Cost Limit = Cost::memory>
struct Binary : Unary<Admitted, Limit> {
  template <class T>
  using Inputs = Types<T, T>;
};

/// Signed overflow is undefined, so integers do their arithmetic unsigned.
template <class T>
MATSTACK_INLINE auto wrapping(T x) {
  if constexpr (kKind<T> == kInteger) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

/// As `cast` describes.
template <class To, class From>
MATSTACK_INLINE To convert(From x) {
  if constexpr (kKind<To> == kBoolean) {
    return real(x) != 0 || imag(x) != 0;
  } else if constexpr (kKind<To> == kComplex) {
    return {static_cast<RealOf<To>>(real(x)), static_cast<RealOf<To>>(imag(x))};
  } else if constexpr (kKind<To> == kInteger && kKind<From> == kReal) {
    constexpr To kLeast = std::numeric_limits<To>::min();
    if (x >= -static_cast<From>(kLeast)) return ~kLeast;
    if (x <= static_cast<From>(kLeast)) return kLeast;
    return x == x ? static_cast<To>(x) : 0;
  } else {
    return static_cast<To>(x);
  }
}

template <class T>
MATSTACK_INLINE RealOf<T> magnitude(T x) {
  if constexpr (kIsComplex<T>) {
    return math::hypot(x.re, x.im);
  } else {
    return math::fabs(x);
  }
}

/// To and from the types that `math` takes.
template <class T>
MATSTACK_INLINE auto to_math(T x) {
  if constexpr (kIsComplex<T>) {
    return math::complex<RealOf<T>>(x.re, x.im);
  } else {
    return x;
  }
}

template <class T, class Given>
MATSTACK_INLINE T from_math(Given x) {
  if constexpr (kIsComplex<T>) {
    return {x.real(), x.imag()};
  } else {
    return x;
  }
}

}  // namespace matstack::detail::toolkit

/// The struct `Name`, which returns an expression of `x`, or of `x` and `y`.
#define MATSTACK_UNARY_FUNCTION(Name, kinds, cost, ...) \
  struct Name : Unary<kinds, Cost::cost> {              \
    template <class T>                                  \
    MATSTACK_INLINE auto operator()(T x) const {        \
      return __VA_ARGS__;                               \
    }                                                   \
  }
#define MATSTACK_BINARY_FUNCTION(Name, kinds, cost, ...) \
  struct Name : Binary<kinds, Cost::cost> {              \
    template <class T>                                   \
    MATSTACK_INLINE auto operator()(T x, T y) const {    \
      return __VA_ARGS__;                                \
    }                                                    \
  }
