// A = U·P from the SVD, as in Higham's "Functions of Matrices", chapter 8.
#pragma once

#include "matstack/detail/unrolled_svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Other `Factors` bring their own kind of matrix, and their own overloads of the steps below.
template <class T, class Factors>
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

/// The same for the smallest square matrices, and a team of one. The results take the place of the
/// singular vectors.
template <class T, int N>
struct UnrolledPolar {
  using V = RealOf<T>;

  UnrolledSvd<T, N, N> svd;

  [[nodiscard]] MATSTACK_INLINE Tile<T> u() const { return svd.u; }
  [[nodiscard]] MATSTACK_INLINE Tile<T> p() const { return svd.vh; }

  /// Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V decompose(const Team& team, bool rotation) const {
    const auto [exponent, status, orientation] = svd.decompose_scaled(team);
    const V least_sign = rotation ? orientation : V(1);
    T right[N][N];
    read_columns(svd.vh, right);
    MATSTACK_UNROLL
    for (int i = 0; i < N; ++i) {
      T left[N];
      T weighted[N];
      MATSTACK_UNROLL
      for (int k = 0; k < N; ++k) {
        left[k] = k == N - 1 ? svd.u(i, k) * least_sign : svd.u(i, k);
        weighted[k] =
            conj(right[i][k]) * (k == N - 1 ? svd.values()[k] * least_sign : svd.values()[k]);
      }
      MATSTACK_UNROLL
      for (int j = 0; j < N; ++j) {
        u()(i, j) = dot(left, right[j]);
        if (j > i) continue;
        const T entry = dot(weighted, right[j]);
        p()(j, i) = conj(entry);
        p()(i, j) = i == j ? T(real(entry)) : entry;
      }
    }
    blank_if_failed(team, u(), status);
    finish_result(team, p(), -exponent, status);
    return status;
  }

 private:
  MATSTACK_INLINE static T dot(const T (&x)[N], const T (&y)[N]) {
    return sum_in_chains<N>(x[0] * y[0], 1,
                            [&](T sum, int k) { return add_product(sum, x[k], y[k]); });
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
