// Complex numbers over any lane type, and the same vocabulary for real ones, so that a kernel is
// written once. std::complex is unspecified for packs, and multiplies through a slow library call.
#pragma once

#include "matstack/detail/scalar.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Over float and double, laid out and aligned like CUDA's complex types.
template <class V>
struct alignas(RealScalar<V> ? 2 * sizeof(V) : alignof(V)) Complex {
  V re;
  V im;

  Complex() = default;
  MATSTACK_INLINE Complex(V real, V imag) : re(real), im(imag) {}
  MATSTACK_INLINE explicit Complex(V real) : re(real), im(0) {}
};

template <class T>
struct ElementTraits {
  using Real = T;
  static constexpr bool is_complex = false;
};
template <class V>
struct ElementTraits<Complex<V>> {
  using Real = V;
  static constexpr bool is_complex = true;
};
template <class T>
using RealOf = typename ElementTraits<T>::Real;
template <class T>
inline constexpr bool kIsComplex = ElementTraits<T>::is_complex;
/// Real scalars in one element.
template <class T>
inline constexpr int kParts = kIsComplex<T> ? 2 : 1;

template <class T>
MATSTACK_INLINE T constant(ScalarOf<RealOf<T>> value) {
  return T(RealOf<T>(value));
}

template <class T>
MATSTACK_INLINE T not_a_number() {
  const RealOf<T> nan(Limits<RealOf<T>>::nan);
  if constexpr (kIsComplex<T>) {
    return {nan, nan};
  } else {
    return nan;
  }
}

template <class V>
MATSTACK_INLINE Complex<V> operator-(Complex<V> z) {
  return {-z.re, -z.im};
}
template <class V>
MATSTACK_INLINE Complex<V> operator+(Complex<V> x, Complex<V> y) {
  return {x.re + y.re, x.im + y.im};
}
template <class V>
MATSTACK_INLINE Complex<V> operator-(Complex<V> x, Complex<V> y) {
  return {x.re - y.re, x.im - y.im};
}
template <class V>
MATSTACK_INLINE Complex<V> operator*(Complex<V> x, Complex<V> y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}
template <class V>
MATSTACK_INLINE Complex<V> operator*(Complex<V> z, V factor) {
  return {z.re * factor, z.im * factor};
}
template <class V>
MATSTACK_INLINE Complex<V> operator/(Complex<V> z, V divisor) {
  return {z.re / divisor, z.im / divisor};
}
template <class V>
MATSTACK_INLINE MaskOf<V> operator==(Complex<V> x, Complex<V> y) {
  return (x.re == y.re) & (x.im == y.im);
}
template <class V>
MATSTACK_INLINE Complex<V> select(MaskOf<V> mask, Complex<V> yes, Complex<V> no) {
  return {select(mask, yes.re, no.re), select(mask, yes.im, no.im)};
}

template <class T>
MATSTACK_INLINE RealOf<T> real(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
MATSTACK_INLINE RealOf<T> imag(T x) {
  if constexpr (kIsComplex<T>) {
    return x.im;
  } else {
    return T(0);
  }
}

template <class T>
MATSTACK_INLINE T conj(T x) {
  if constexpr (kIsComplex<T>) x.im = -x.im;
  return x;
}

/// |x|², unscaled.
template <class T>
MATSTACK_INLINE RealOf<T> abs2(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re * x.re + x.im * x.im;
  } else {
    return x * x;
  }
}

/// |re| + |im|, by which LAPACK ranks pivots.
template <class T>
MATSTACK_INLINE RealOf<T> abs1(T x) {
  if constexpr (kIsComplex<T>) {
    return abs(x.re) + abs(x.im);
  } else {
    return abs(x);
  }
}

/// The larger of |re| and |im|, which cannot overflow.
template <class T>
MATSTACK_INLINE RealOf<T> abs_max(T x) {
  if constexpr (kIsComplex<T>) {
    return max(abs(x.re), abs(x.im));
  } else {
    return abs(x);
  }
}

template <class T>
MATSTACK_INLINE auto is_zero(T x) {
  return x == constant<T>(0);
}

template <class T>
MATSTACK_INLINE auto is_nan(T x) {
  const RealOf<T> size = abs1(x);
  return !(size == size);
}

/// `size`, negated where `sign` is negative. Unlike copysign it treats -0 as +0, which matters
/// because a masked no-op on behalf of another lane can turn one into the other.
template <class V>
MATSTACK_INLINE V with_sign_of(V size, V sign) {
  return select(sign < V(0), -size, size);
}

/// sum + x·y, ordered so that every product fuses with an addition.
template <class T>
MATSTACK_INLINE T add_product(T sum, T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {sum.re + x.re * y.re - x.im * y.im, sum.im + x.re * y.im + x.im * y.re};
  } else {
    return sum + x * y;
  }
}

/// sum - x·y.
template <class T>
MATSTACK_INLINE T sub_product(T sum, T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {sum.re - x.re * y.re + x.im * y.im, sum.im - x.re * y.im - x.im * y.re};
  } else {
    return sum - x * y;
  }
}

/// Whether a user's U can stand for the element T: it is T, or a class that holds T's two parts.
template <class U, class T>
concept StandsFor = kIsSame<U, T> ||(kIsComplex<T>&& __is_class(U) && sizeof(U) == sizeof(T));

template <class T, StandsFor<T> U>
MATSTACK_INLINE T read_as(const U& from) {
  if constexpr (kIsSame<U, T>) {
    return from;
  } else {
    const auto* const parts = reinterpret_cast<const RealOf<T>*>(&from);
    return {parts[0], parts[1]};
  }
}

template <class T, StandsFor<T> U>
MATSTACK_INLINE void write_as(U& to, T value) {
  if constexpr (kIsSame<U, T>) {
    to = value;
  } else {
    auto* const parts = reinterpret_cast<RealOf<T>*>(&to);
    parts[0] = value.re;
    parts[1] = value.im;
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
