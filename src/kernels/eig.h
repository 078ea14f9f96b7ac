// Eigenvalues and eigenvectors of any square matrix, from its balanced Schur form.
#pragma once

#include "kernels/balance.h"
#include "kernels/problems.h"
#include "kernels/schur.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
class EigKernel {
 public:
  using Problem = EigProblem;
  using V = RealOf<T>;
  using C = Complex<V>;

  // The spare row and column are FrancisIteration's.
  MATSTACK_INLINE EigKernel(const Problem& problem, Arena& arena)
      : n_(extent(problem.a.rows)),
        schur_(arena.tile<C>(n_ + 1, n_ + 1)),
        vectors_(arena.tile<C>(problem.vectors.present() ? n_ : 0, n_ + 1)),
        values_(arena.strip<C>(n_)),
        taus_(arena.strip<T>(n_)),
        work_(arena.strip<T>(n_)),
        balance_(n_, arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<C> schur = schur_.head(n_, n_);
    const Tile<C> vectors = vectors_.head(vectors_.rows, n_);
    const Tile<T> h = in_own_arithmetic(schur);
    const Tile<T> z = in_own_arithmetic(vectors);
    for_each(team, schur_, [&](int i, int j) { schur_(i, j) = constant<C>(0); });
    for_each(team, vectors_, [&](int i, int j) { vectors_(i, j) = constant<C>(0); });
    team.load(h, problem.a);
    team.loaded();

    // Balancing comes before normalising, which could flush entries that it would have raised.
    const auto non_finite = has_non_finite(team, h);
    for_each(team, h, [&](int i, int j) { h(i, j) = select(non_finite, constant<T>(0), h(i, j)); });
    V exponent = centre_range(team, h);
    balance_.apply(team, h);
    exponent = exponent + normalise(team, h).exponent;

    reduce_to_hessenberg(team, h, z, taus_, work_);
    const V norm = largest_magnitude(team, h);
    const Strip<V> flags{reinterpret_cast<V*>(work_.data), n_, 1};
    const V convergence = FrancisIteration<T>(h, z, flags, norm).run(team);
    const V status = select(non_finite, V(kStatusNonFinite), convergence);
    split_blocks(team, schur, vectors, !kIsComplex<T>);

    if (vectors.rows > 0) {
      // Balancing can raise the norm by its spread, and undoing it can raise an error as much.
      const V harmless = norm * power_of_two(clamp_exponent(V(-2) * balance_.spread()));
      solve_for_vectors(team, schur, harmless);
      transform_vectors(team, schur, vectors);
      balance_.undo(team, vectors);
      for_each(team, n_, [&](int k) { normalise_vector(vectors.col(k), schur(k, k)); });
      if constexpr (!kIsComplex<T>) pair_vectors(team, schur, vectors);
      clear_negative_zeros(team, vectors);
      store_result(team, problem.vectors, vectors, status);
    }
    for_each(team, n_, [&](int k) { values_[k] = without_negative_zero(schur(k, k)); });
    rescale(team, values_.as_column(), -exponent);
    store_result(team, problem.values, values_.as_column(), status);
    team.store_index(problem.status, status);
  }

 private:
  /// A real matrix lives in the real parts of the complex tile that its results will need.
  MATSTACK_INLINE static Tile<T> in_own_arithmetic(Tile<C> tile) {
    constexpr int kStep = 2 / kParts<T>;
    return {reinterpret_cast<T*>(tile.data), tile.rows, tile.cols, tile.row_stride * kStep, kStep};
  }

  /// Eigenvector k of the triangle goes to row k below the diagonal, and its last element to
  /// values_[k]. Eigenvalues are taken to differ by at least a rounding of themselves or of `size`.
  template <class Team>
  MATSTACK_INLINE void solve_for_vectors(const Team& team, Tile<C> schur, V size) const {
    constexpr ScalarOf<V> kSafeDivisor = Limits<V>::tiny / Limits<V>::eps / Limits<V>::eps;
    for_each(team, n_, [&](int k) {
      const Strip<C> x = schur.row(k);
      const V least_gap = max(V(kSafeDivisor), max(size, abs1(schur(k, k))) * V(Limits<V>::eps));
      C last = constant<C>(1);
      for (int i = k - 1; i >= 0; --i) {
        C sum = schur(i, k) * last;
        for (int j = i + 1; j < k; ++j) sum = add_product(sum, schur(i, j), x[j]);
        const C gap = schur(k, k) - schur(i, i);
        x[i] = Divisor<C>(select(abs1(gap) > least_gap, gap, C(least_gap))).divide(sum);
        // A defective matrix makes the elements grow by 1/eps at every step.
        const auto large = abs_max(x[i]) > V(1024);
        if (!any(large)) continue;
        const V shrink = power_of_two(select(large, unit_exponent(abs_max(x[i])), V(0)));
        for (int j = i; j < k; ++j) x[j] = x[j] * shrink;
        last = last * shrink;
      }
      values_[k] = last;
    });
  }

  /// Multiplies the Schur vectors by the triangle's eigenvectors, in place.
  template <class Team>
  MATSTACK_INLINE void transform_vectors(const Team& team, Tile<C> schur, Tile<C> vectors) const {
    for_each(team, n_, [&](int i) {
      for (int k = n_ - 1; k >= 0; --k) {
        C sum = vectors(i, k) * values_[k];
        for (int j = 0; j < k; ++j) sum = add_product(sum, vectors(i, j), schur(k, j));
        vectors(i, k) = sum;
      }
    });
  }

  /// To unit norm with the largest element real, and all of them where a real matrix allows it.
  MATSTACK_INLINE static void normalise_vector(Strip<C> x, C value) {
    C largest = x[0];
    for (int i = 1; i < x.size; ++i) largest = select(abs1(x[i]) > abs1(largest), x[i], largest);
    const Divisor<C> divisor(largest);
    V square(0);
    for (int i = 0; i < x.size; ++i) {
      C element = select(x[i] == largest, constant<C>(1), divisor.divide(x[i]));
      if constexpr (!kIsComplex<T>) element.im = select(is_zero(value.im), V(0), element.im);
      square = square + abs2(element);
      x[i] = element;
    }
    const V scale = inverse_sqrt(square);
    for (int i = 0; i < x.size; ++i) x[i] = x[i] * scale;
  }

  template <class Team>
  MATSTACK_INLINE static void pair_vectors(const Team& team, Tile<C> schur, Tile<C> vectors) {
    for_each(team, vectors, [&](int i, int k) {
      if (k > 0)
        vectors(i, k) = select(schur(k, k).im < V(0), conj(vectors(i, k - 1)), vectors(i, k));
    });
  }

  int n_;
  Tile<C> schur_;
  Tile<C> vectors_;
  Strip<C> values_;
  Strip<T> taus_;
  Strip<T> work_;
  Balance<V> balance_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
