// The Hermitian eigenproblem: Householder tridiagonalisation, then QR iteration.
#pragma once

#include "kernels/cholesky.h"
#include "kernels/results.h"
#include "matstack/detail/householder.h"
#include "matstack/detail/swap.h"
#include "matstack/detail/tridiagonal.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
class EighKernel {
 public:
  using Problem = EighProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE EighKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows))),
        b_(arena.tile<T>(extent(problem.b.rows), extent(problem.b.rows))),
        taus_(arena.vector<T>(a_.rows)),
        work_(arena.vector<T>(a_.rows)),
        tridiagonal_(a_.rows, arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool generalised = problem.b.present();
    team.load(a_, problem.a);
    if (generalised) team.load(b_, problem.b);
    team.loaded();
    mirror_lower(team, a_);
    auto [exponent, status] = normalise(team, a_);

    V factor_exponent(0);
    if (generalised) {
      const Normalised<V> factor = factor_cholesky(team, b_);
      const Normalised<V> reduced = reduce_to_ordinary(team);
      status = first_failure(status, first_failure(factor.status, reduced.status));
      factor_exponent = factor.exponent;
      exponent = exponent + reduced.exponent - factor_exponent - factor_exponent;
    }

    tridiagonalise(team);
    const Tile<T> vectors = a_.head(problem.vectors.present() ? a_.rows : 0, a_.cols);
    if (vectors.rows > 0) expand_shifted_reflectors(team, a_, a_, taus_);
    status = first_failure(status, tridiagonal_.diagonalise(team, vectors));
    const VectorView<V> values = tridiagonal_.diagonal;
    clear_negative_zeros(team, values.as_column());
    clear_negative_zeros(team, vectors);
    sort_with_columns(team, values, Order::ascending, vectors, vectors.head(0, 0));

    rescale(team, values.as_column(), -exponent);
    store_result(team, problem.values, values.as_column(), status);
    team.store_index(problem.status, status);
    if (vectors.rows == 0) return;
    if (generalised) {
      solve_upper(team, b_, Diagonal::stored, a_);
      rescale(team, a_, factor_exponent);
    }
    store_result(team, problem.vectors, a_, status);
  }

 private:
  /// a = L⁻¹·a·L⁻ᴴ.
  template <class Team>
  MATSTACK_INLINE Normalised<V> reduce_to_ordinary(const Team& team) const {
    for (int side = 0; side < 2; ++side) {
      solve_lower(team, b_, Diagonal::stored, side == 0 ? a_ : a_.transposed());
      conjugate(team, a_);
    }
    mirror_lower(team, a_);
    return normalise(team, a_);
  }

  /// Each step is Hᴴ·A·H = A - v·wᴴ - w·vᴴ, on both triangles, so that all loops are rectangular.
  template <class Team>
  MATSTACK_INLINE void tridiagonalise(const Team& team) const {
    const int n = a_.rows;
    for (int k = 0; k + 1 < n; ++k) {
      const VectorView<T> v = a_.col(k).from(k + 1);
      const VectorView<T> w = work_.head(v.size);
      const Tile<T> rest = a_.from(k + 1, k + 1);
      const Reflection<T> reflection = make_reflector(team, v);
      const T tau = reflection.tau;
      if (team.rank() == 0) {
        v[0] = constant<T>(1);
        taus_[k] = tau;
        tridiagonal_.off[k] = reflection.beta;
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
    }
    for_each(team, n, [&](int k) {
      tridiagonal_.diagonal[k] = real(a_(k, k));
      if (k + 1 == n) tridiagonal_.off[k] = V(0);
    });
  }

  template <class Team>
  MATSTACK_INLINE static void subtract_symmetric_product(const Team& team, Tile<T> a,
                                                         VectorView<T> v, VectorView<T> w) {
    for_each(team, a.cols, [&](int j) {
      const T v_j = conj(v[j]);
      const T w_j = conj(w[j]);
      read_then_write(
          0, a.rows, [&](int i) { return sub_product(sub_product(a(i, j), v[i], w_j), w[i], v_j); },
          [&](int i, T value) { a(i, j) = value; });
    });
  }

  Tile<T> a_;
  Tile<T> b_;
  VectorView<T> taus_;
  VectorView<T> work_;
  Tridiagonal<V> tridiagonal_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
