// The SVD of the smallest sizes, unrolled so that a whole matrix stays in one lane's registers. The
// method is that of svd.h, but the reflectors are applied last, so that the iteration and the
// sorting move only real numbers.
#pragma once

#include "matstack/detail/register_diagonals.h"
#include "matstack/detail/register_householder.h"
#include "matstack/detail/register_scaling.h"
#include "matstack/detail/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Stands in for a thin Svd of an M×N matrix, with M ≥ N, for a team of one.
template <class T, int M, int N>
struct UnrolledSvd {
  using V = RealOf<T>;

  Tile<T> u;
  /// It has no rows for the values alone.
  Tile<T> vh;
  VectorView<V> singular_values;

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return u; }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return singular_values; }

  template <AnyTeam Team>
  MATSTACK_HD SvdOutcome<V> decompose_scaled(const Team& /*team*/) const {
    const bool with_vectors = vh.rows > 0;
    T columns[N][M];
    read_columns(u, columns);
    const Normalised<V> scaling = normalise(Solo{}, columns);
    RegisterReflector<T, M> left[N];
    RegisterReflector<T, N> right[N];
    RegisterDiagonals<V, N, 2> bidiagonal;
    V orientation(1);
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      bidiagonal.d[k] = reduce_column(columns, k, left[k]);
      bidiagonal.e[k] = k + 1 < N ? reduce_row(columns, k, right[k]) : V(0);
      if constexpr (!kIsComplex<T>) {
        orientation = orientation * reflector_determinant(left[k].tau);
        if (k + 1 < N) orientation = orientation * reflector_determinant(right[k].tau);
      }
    }
    const V status = first_failure(scaling.status, bidiagonal.diagonalise(with_vectors));

    MATSTACK_UNROLL
    for (int j = 0; j < N; ++j) {
      const V sign = with_sign_of(V(1), bidiagonal.d[j]);
      orientation = orientation * sign;
      bidiagonal.d[j] = abs(bidiagonal.d[j]);
      MATSTACK_UNROLL
      for (V& entry : bidiagonal.sides[1].columns[j]) entry = entry * sign;
    }
    bidiagonal.sort(Order::descending, with_vectors);
    MATSTACK_UNROLL
    for (int j = 0; j < N; ++j) singular_values[j] = bidiagonal.d[j];
    if (with_vectors) {
      MATSTACK_UNROLL
      for (int j = 0; j < N; ++j) {
        back_transform(left, 0, bidiagonal.sides[0].columns[j], u.col(j));
        // The right reflectors were made on aᵀ, so their product needs no conjugation.
        back_transform(right, 1, bidiagonal.sides[1].columns[j], vh.row(j));
      }
    }
    return {scaling.exponent, status, orientation};
  }

 private:
  /// The second half of a step of LAPACK's gebd2. Returns the entry above the diagonal.
  MATSTACK_INLINE static V reduce_row(T (&columns)[N][M], int k,
                                      RegisterReflector<T, N>& reflector) {
    MATSTACK_UNROLL
    for (int j = k + 1; j < N; ++j) reflector.v[j] = columns[j][k];
    const V beta = reflector.make(k + 1);
    MATSTACK_UNROLL
    for (int i = k + 1; i < M; ++i) {
      T row[N];
      MATSTACK_UNROLL
      for (int j = k + 1; j < N; ++j) row[j] = columns[j][i];
      reflector.apply_adjoint(k + 1, row);
      MATSTACK_UNROLL
      for (int j = k + 1; j < N; ++j) columns[j][i] = row[j];
    }
    return beta;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
