// The Hermitian eigenproblem: Householder tridiagonalisation, then QR iteration, as in LAPACK's
// heev and hegv.
#pragma once

#include "matstack/detail/cholesky.h"
#include "matstack/detail/householder.h"
#include "matstack/detail/swap.h"
#include "matstack/detail/tridiagonal.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
struct Eigh {
  using V = RealOf<T>;

  /// The matrix, in its lower triangle, and then the vectors.
  Tile<T> a;
  /// These all have an element for each row.
  VectorView<T> taus;
  VectorView<T> work;
  Tridiagonal<V> tridiagonal;

  /// Ascending.
  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return tridiagonal.diagonal; }

  /// Solves a·v = λ·b·v, and returns the status. `b` is destroyed, and is the identity if it has no
  /// rows.
  template <AnyTeam Team>
  MATSTACK_INLINE V decompose(const Team& team, bool with_vectors, Tile<T> b = {}) const {
    mirror_lower(team, a);
    auto [exponent, status] = normalise(team, a);
    V factor_exponent(0);
    if (b.rows > 0) {
      const auto factor = Cholesky<T>::factor(team, b);
      const Normalised<V> reduced = reduce_to_ordinary(team, b);
      status = first_failure(status, first_failure(factor.status, reduced.status));
      factor_exponent = factor.exponent;
      exponent = exponent + reduced.exponent - factor_exponent - factor_exponent;
    }

    tridiagonalise(team);
    const Tile<T> vectors = a.head(with_vectors ? a.rows : 0, a.cols);
    if (with_vectors) expand_shifted_reflectors(team, a, a, taus);
    status = first_failure(status, tridiagonal.diagonalise(team, vectors));
    clear_negative_zeros(team, values().as_column());
    clear_negative_zeros(team, vectors);
    sort_with_columns(team, values(), Order::ascending, vectors, vectors.head(0, 0));

    finish_result(team, values().as_column(), -exponent, status);
    if (with_vectors && b.rows > 0) solve_upper(team, b, Diagonal::stored, a);
    finish_result(team, vectors, factor_exponent, status);
    return status;
  }

 private:
  /// a = L⁻¹·a·L⁻ᴴ, as by hegst.
  template <AnyTeam Team>
  MATSTACK_INLINE Normalised<V> reduce_to_ordinary(const Team& team, Tile<T> l) const {
    for (int side = 0; side < 2; ++side) {
      solve_lower(team, l, Diagonal::stored, side == 0 ? a : a.transposed());
      conjugate(team, a);
    }
    mirror_lower(team, a);
    return normalise(team, a);
  }

  /// LAPACK's hetd2. Each step is Hᴴ·A·H = A - v·wᴴ - w·vᴴ, on both triangles, so that all loops
  /// are rectangular.
  template <AnyTeam Team>
  MATSTACK_INLINE void tridiagonalise(const Team& team) const {
    const int n = a.rows;
    for_steps(team, n - 1, [&](int k) {
      const VectorView<T> v = a.col(k).from(k + 1);
      const VectorView<T> w = work.head(v.size);
      const Tile<T> rest = a.from(k + 1, k + 1);
      const Reflection<T> reflection = make_reflector(team, v);
      const T tau = reflection.tau;
      if (team.rank() == 0) {
        v[0] = constant<T>(1);
        taus[k] = tau;
        tridiagonal.off[k] = reflection.beta;
      }
      V overlap(0);
      combine_rows(
          team, v, rest.transposed(), [](int) { return constant<T>(0); },
          [](T sum, T x, T entry) { return add_product(sum, entry, x); },
          [&](int i, T sum) {
            w[i] = sum * tau;
            overlap = overlap + real(conj(v[i]) * sum);
          });
      const V correction = V(0.5) * abs2(tau) * team_sum(team, overlap);
      for_each(team, v.size, [&](int i) { w[i] = w[i] - v[i] * correction; });
      subtract_symmetric_product(team, rest, v, w);
    });
    for_each(team, n, [&](int k) {
      tridiagonal.diagonal[k] = real(a(k, k));
      if (k + 1 == n) tridiagonal.off[k] = V(0);
    });
  }

  template <AnyTeam Team>
  MATSTACK_INLINE static void subtract_symmetric_product(const Team& team, Tile<T> c,
                                                         VectorView<T> v, VectorView<T> w) {
    for_each(team, c.cols, [&](int j) {
      const T v_j = conj(v[j]);
      const T w_j = conj(w[j]);
      read_then_write(
          0, c.rows, [&](int i) { return sub_product(sub_product(c(i, j), v[i], w_j), w[i], v_j); },
          [&](int i, T value) { c(i, j) = value; });
    });
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
