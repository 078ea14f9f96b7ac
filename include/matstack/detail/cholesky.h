// A = L·Lᴴ, and solving with it: LAPACK's potf2 and potrs, a column at a time from the left. Unlike
// in LAPACK, a matrix that could overflow or underflow is scaled first.
#pragma once

#include "matstack/detail/substitution.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Scales a matrix by the square of a power of two, and returns that power's exponent. The diagonal
/// of a positive definite matrix bounds the rest of it.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> equilibrate_positive_definite(const Team& team, Tile<T> a) {
  const RealOf<T> exponent = half_exponent(safe_exponent(team, a.diagonal().as_column()));
  rescale(team, a, exponent + exponent);
  return exponent;
}

/// What elimination leaves above the diagonal. Solves need the adjoint.
enum class Above { zeros, adjoint };

template <Above Upper, AnyTeam Team, class T, int N>
MATSTACK_INLINE void eliminate_cholesky_column(const Team& team, Tile<T, N, N> a, int k,
                                               RealOf<T>& status) {
  using V = RealOf<T>;
  const VectorView<T> column = a.col(k).from(k);
  const auto step = [](T sum, T own, T other) { return sub_product(sum, other, conj(own)); };
  if constexpr (N != kDynamic) {
    MATSTACK_UNROLL
    for (int i = k; i < N; ++i) {
      MATSTACK_UNROLL
      for (int j = 0; j < k; ++j) a(i, k) = step(a(i, k), a(k, j), a(i, j));
    }
  } else if (k > 0) {
    combine_rows(
        team, a.row(k).head(k), a.from(k, 0).transposed(), [&](int i) { return column[i]; }, step,
        [&](int i, T sum) { column[i] = sum; });
  }
  const V square = real(column[0]);
  const auto usable = (square > V(0)) & (square < V(Limits<V>::infinity));
  status = first_failure(status, select(usable, V(0), index_lane<V>(k + 1)));
  const V root = sqrt(select(usable, square, V(1)));
  const V scale = V(1) / root;
  for_each(team, column.size, [&](int i) {
    const T entry = i == 0 ? T(root) : column[i] * scale;
    a(k, k + i) = Upper == Above::adjoint ? conj(entry) : constant<T>(0);
    column[i] = entry;
  });
}

/// Reads the lower triangle, whose diagonal must be real, and leaves L there, times the outcome's
/// scale. Anything not finite makes some pivot fail. A constant N needs a team of one.
template <Above Upper, AnyTeam Team, class T, int N>
MATSTACK_INLINE Normalised<RealOf<T>> eliminate_cholesky(const Team& team, Tile<T, N, N> a) {
  using V = RealOf<T>;
  Normalised<V> outcome{equilibrate_positive_definite(team, a), V(0)};
  if constexpr (N != kDynamic) {
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) eliminate_cholesky_column<Upper>(team, a, k, outcome.status);
  } else {
    for (int k = 0; k < a.rows; ++k) eliminate_cholesky_column<Upper>(team, a, k, outcome.status);
  }
  return outcome;
}

/// Makes a tile Hermitian from its lower triangle, and returns the status of its values.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> mirror_and_check(const Team& team, Tile<T> a) {
  using V = RealOf<T>;
  mirror_lower(team, a);
  return select(has_non_finite(team, a), V(kStatusNonFinite), V(0));
}

/// `a` holds 2^exponent times L, and above the diagonal its adjoint.
template <class T>
struct Cholesky : Normalised<RealOf<T>> {
  using V = RealOf<T>;

  Tile<T> a;

  /// Of the matrix in the lower triangle.
  template <AnyTeam Team, int N>
  MATSTACK_INLINE static Cholesky factor(const Team& team, Tile<T, N, N> matrix) {
    const V finite = mirror_and_check(team, matrix);
    const Normalised<V> outcome = eliminate_cholesky<Above::adjoint>(team, matrix);
    return {{outcome.exponent, first_failure(finite, outcome.status)}, matrix};
  }

  /// From a factor that was made elsewhere.
  template <AnyTeam Team>
  MATSTACK_INLINE static Cholesky adopt(const Team& team, Tile<T> l) {
    const V finite = mirror_and_check(team, l);
    const V scale = equilibrate(team, l, kExtremeRoot<V>);
    return {{scale, first_failure(finite, zero_pivot_status(team, l))}, l};
  }

  /// b = (L·Lᴴ)⁻¹·b.
  template <class Method, AnyTeam Team>
  MATSTACK_INLINE void solve(const Method& method, const Team& team, Tile<T> b) const {
    const V b_exponent = equilibrate(team, b);
    solve_lower_and_upper(method, team, a, Diagonal::stored, Diagonal::stored, b);
    finish_result(team, b, this->exponent + this->exponent - b_exponent, this->status);
  }

  /// Leaves just L in `a`.
  template <AnyTeam Team>
  MATSTACK_INLINE void finish(const Team& team) const {
    clear_above_diagonal(team, a);
    finish_result(team, a, -this->exponent, this->status);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
