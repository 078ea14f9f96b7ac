// Eigenvectors from a Schur form, by back substitution, as in LAPACK's trevc.
#pragma once

#include "matstack/detail/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// No element of a solution passes this by much, since all are scaled down before one would.
inline constexpr int kMostGrowthExponent = 10;

/// The exponent to scale by, so that `sum` over `pivot` stays within that.
template <class V>
MATSTACK_INLINE V shrinking_exponent(Complex<V> sum, Complex<V> pivot) {
  const V excess = exponent_of(abs_max(sum)) - exponent_of(abs_max(pivot));
  return select(excess < V(kMostGrowthExponent), V(0), -excess);
}

/// Column k becomes the sum of the columns before it, by row k of `weights`, and of itself, by
/// `last_weights[k]`. A team may have an overload of its own, which destroys `weights`.
template <AnyTeam Team, class C>
MATSTACK_INLINE void combine_schur_vectors(const Team& team, Tile<C> vectors, Tile<C> weights,
                                           VectorView<C> last_weights) {
  for_each(team, vectors.rows, [&](int i) {
    for (int k = vectors.cols - 1; k >= 0; --k) {
      C sum = vectors(i, k) * last_weights[k];
      for (int j = 0; j < k; ++j) sum = add_product(sum, vectors(i, j), weights(k, j));
      vectors(i, k) = sum;
    }
  });
}

/// Turns the Schur vectors into eigenvectors, using the triangle below the diagonal as scratch.
/// Eigenvalues are taken to differ by at least `least_gap`, and by a rounding of themselves.
template <AnyTeam Team, class V>
MATSTACK_HD void solve_for_eigenvectors(const Team& team, Tile<Complex<V>> schur,
                                        Tile<Complex<V>> vectors, VectorView<Complex<V>> work,
                                        V least_gap) {
  using C = Complex<V>;
  // Vector k of the triangle goes to row k, and its last element to work[k].
  for_each(team, schur.rows, [&](int k) {
    const VectorView<C> x = schur.row(k);
    const V least = max(max(V(Limits<V>::tiny), least_gap), abs1(schur(k, k)) * V(Limits<V>::eps));
    C last = constant<C>(1);
    for (int i = k - 1; i >= 0; --i) {
      C sum = schur(i, k) * last;
      for (int j = i + 1; j < k; ++j) sum = add_product(sum, schur(i, j), x[j]);
      const C gap = schur(k, k) - schur(i, i);
      const C pivot = select(abs1(gap) > least, gap, C(least));
      // A defective matrix makes the elements grow by 1/eps at every step.
      const V shrink = shrinking_exponent(sum, pivot);
      if (any(shrink < V(0))) {
        for (int j = i + 1; j < k; ++j) x[j] = times_power_of_two(x[j], shrink);
        last = times_power_of_two(last, shrink);
        sum = times_power_of_two(sum, shrink);
      }
      x[i] = Divisor<C>(pivot).divide(sum);
    }
    work[k] = last;
  });
  combine_schur_vectors(team, vectors, schur, work);
}

/// Gives each vector unit length, and makes its largest element real. For a matrix that `was_real`,
/// real values get exactly real vectors, and conjugate values exactly conjugate ones.
template <AnyTeam Team, class V>
MATSTACK_HD void normalise_eigenvectors(const Team& team, VectorView<Complex<V>> values,
                                        Tile<Complex<V>> vectors, bool was_real) {
  using C = Complex<V>;
  for_each(team, vectors.cols, [&](int k) {
    const VectorView<C> x = vectors.col(k);
    C largest = x[0];
    for (int i = 1; i < x.size; ++i) largest = select(abs2(x[i]) > abs2(largest), x[i], largest);
    const Divisor<C> divisor(largest);
    V square(0);
    for (int i = 0; i < x.size; ++i) {
      C element = select(x[i] == largest, constant<C>(1), divisor.divide(x[i]));
      if (was_real) element.im = select(is_zero(values[k].im), V(0), element.im);
      square = square + abs2(element);
      x[i] = element;
    }
    const V scale = inverse_sqrt(square);
    for (int i = 0; i < x.size; ++i) x[i] = x[i] * scale;
  });
  for_each(team, was_real ? vectors.rows : 0, [&](int i) {
    for (int k = 1; k < vectors.cols; ++k)
      vectors(i, k) = select(values[k].im < V(0), conj(vectors(i, k - 1)), vectors(i, k));
  });
  for_each(team, vectors,
           [&](int i, int k) { vectors(i, k) = without_negative_zero(vectors(i, k)); });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
