// A = U·P from the SVD, as in Higham's "Functions of Matrices", chapter 8.
#pragma once

#include "matstack/detail/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Other `Factors` bring their own kind of matrix, and their own overloads of the steps below.
template <class T, int N = kDynamic, class Factors = Svd<T, N>>
struct Polar {
  using V = RealOf<T>;
  using Matrix = decltype(Factors::u);

  /// Thin. Its input is the matrix, or if that is `wide` its transpose.
  Factors svd;
  /// Shaped like that input, and transposed likewise.
  Matrix u;
  Matrix p;
  bool wide;

  /// With `rotation`, a real square matrix gets the nearest U of determinant +1, as in Kabsch's
  /// method. Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V decompose(const Team& team, bool rotation) const {
    const auto [exponent, status, orientation] = svd.decompose_scaled(team);
    if (rotation) turn_over_least_pair(team, orientation);
    multiply(team, u, svd.u, svd.vh);
    blank_if_failed(team, u, status);
    const VectorView<V> s = svd.values();
    multiply_hermitian(team, p, wide ? svd.u.transposed() : svd.vh, [s](int k) { return s[k]; });
    finish_result(team, p, -exponent, status);
    return status;
  }

 private:
  /// Multiplies the least singular value and its left vector by `sign`.
  template <AnyTeam Team>
  MATSTACK_INLINE void turn_over_least_pair(const Team& team, V sign) const {
    const int last = svd.u.cols - 1;
    for_each(team, svd.u.rows, [&](int i) {
      svd.u.set(i, last, svd.u(i, last) * sign);
      if (i == 0) svd.values()[last] = svd.values()[last] * sign;
    });
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
