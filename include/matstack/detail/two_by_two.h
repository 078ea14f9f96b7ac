// The eigenvalues of a general 2×2 matrix.
#pragma once

#include "matstack/detail/range.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The root with a real part that is not negative; of a negative number, the one above the axis.
template <class V>
MATSTACK_INLINE Complex<V> complex_sqrt(Complex<V> z) {
  const V major = sqrt(V(0.5) * (modulus(z) + abs(z.re)));
  const V minor = select(major > V(0), z.im / (major + major), V(0));
  return select(z.re < V(0), Complex<V>(abs(minor), with_sign_of(major, z.im)),
                Complex<V>(major, minor));
}

/// The eigenvalues of [[a, b], [c, d]] are a + correction, which is also d + offset, and
/// d - correction, which is the nearer to d.
template <class V>
struct TwoByTwo {
  Complex<V> offset;
  Complex<V> correction;
};

/// As in LAPACK's lanv2, nothing is squared unscaled. Unlike there, each value is a correction to
/// its own diagonal entry, so a small one is accurate whichever corner it is in.
template <class T>
MATSTACK_INLINE TwoByTwo<RealOf<T>> solve_two_by_two(T a, T b, T c, T d) {
  using V = RealOf<T>;
  using C = Complex<V>;
  const auto widen = [](T x) { return C(real(x), imag(x)); };
  const auto in_order = abs_max(b) > abs_max(c);
  const T larger = select(in_order, b, c);
  const T smaller = select(in_order, c, b);
  const T half_gap = (a - d) * V(0.5);
  const V coupling = half_exponent(exponent_of(abs_max(b)) + exponent_of(abs_max(c)));
  const auto coupled = abs_max(smaller) > V(Limits<V>::tiny);
  const V gap = exponent_of(abs_max(half_gap));
  const V exponent = clamp_exponent(select(coupled, max(gap, coupling), gap));

  const V scale = power_of_two(-exponent);
  const T half = half_gap * scale;
  const T product = select(coupled, (larger * scale) * (smaller * scale), constant<T>(0));
  const T discriminant = add_product(product, half, half);
  C root;
  if constexpr (kIsComplex<T>) {
    root = complex_sqrt(discriminant);
  } else {
    const V size = sqrt(abs(discriminant));
    root = select(discriminant < V(0), C(V(0), size), C(size));
  }
  root = select(real(conj(widen(half)) * root) < V(0), -root, root);
  const C offset = (widen(half) + root) * power_of_two(exponent);
  const C correction = Divisor<C>(offset).divide(widen(larger)) * widen(smaller);
  return {offset, select(coupled, correction, constant<C>(0))};
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
