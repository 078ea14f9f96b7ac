// The Hermitian eigenproblem of the smallest sizes, unrolled so that a whole matrix stays in one
// lane's registers. The method is that of eigh.h, but the reflectors are applied last, so that the
// iteration and the sorting move only real numbers.
#pragma once

#include "matstack/detail/register_diagonals.h"
#include "matstack/detail/register_householder.h"
#include "matstack/detail/register_scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// For a team of one.
template <class T, int N>
struct UnrolledEigh {
  using V = RealOf<T>;

  /// The matrix, in its lower triangle, and then the vectors.
  Tile<T> a;
  VectorView<V> eigenvalues;

  /// Ascending.
  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return eigenvalues; }

  /// Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V decompose(const Team& team, bool with_vectors) const {
    T lower[1][kTriangle];
    MATSTACK_UNROLL
    for (int i = 0; i < N; ++i) {
      MATSTACK_UNROLL
      for (int j = 0; j <= i; ++j) lower[0][at(i, j)] = i == j ? T(real(a(i, i))) : a(i, j);
    }
    const Normalised<V> scaling = normalise(Solo{}, lower);
    RegisterReflector<T, N> reflectors[N];
    RegisterDiagonals<V, N, 1> tridiagonal;
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      tridiagonal.d[k] = real(lower[0][at(k, k)]);
      tridiagonal.e[k] = k + 1 < N ? reduce_column(lower[0], k, reflectors[k]) : V(0);
    }
    const V status = first_failure(scaling.status, tridiagonal.diagonalise(with_vectors));
    tridiagonal.sort(Order::ascending, with_vectors);

    MATSTACK_UNROLL
    for (int j = 0; j < N; ++j) eigenvalues[j] = without_negative_zero(tridiagonal.d[j]);
    finish_result(team, eigenvalues.as_column(), -scaling.exponent, status);
    if (!with_vectors) return status;
    MATSTACK_UNROLL
    for (int j = 0; j < N; ++j)
      back_transform(reflectors, 1, tridiagonal.sides[0].columns[j], a.col(j));
    blank_if_failed(team, a, status);
    return status;
  }

 private:
  static constexpr int kTriangle = N * (N + 1) / 2;
  MATSTACK_INLINE static int at(int i, int j) { return i * (i + 1) / 2 + j; }

  /// A step of LAPACK's hetd2. Returns the new entry below the diagonal.
  MATSTACK_INLINE static V reduce_column(T (&lower)[kTriangle], int k,
                                         RegisterReflector<T, N>& reflector) {
    T(&v)[N] = reflector.v;
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) v[i] = lower[at(i, k)];
    const V beta = reflector.make(k + 1);
    // The last reflector only changes a phase, which leaves the last diagonal entry as it is.
    if (k + 2 == N) return beta;
    v[k + 1] = constant<T>(1);

    T w[N];
    V overlap(0);
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) {
      T sum = lower[at(i, k + 1)];
      MATSTACK_UNROLL
      for (int j = k + 2; j < N; ++j)
        sum = add_product(sum, j <= i ? lower[at(i, j)] : conj(lower[at(j, i)]), v[j]);
      w[i] = sum * reflector.tau;
      overlap = overlap + real(conj(v[i]) * sum);
    }
    const V correction = V(0.5) * abs2(reflector.tau) * overlap;
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) {
      w[i] = w[i] - v[i] * correction;
      MATSTACK_UNROLL
      for (int j = k + 1; j <= i; ++j) {
        const T entry =
            sub_product(sub_product(lower[at(i, j)], v[i], conj(w[j])), w[i], conj(v[j]));
        lower[at(i, j)] = i == j ? T(real(entry)) : entry;
      }
    }
    return beta;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
