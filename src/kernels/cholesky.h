// Cholesky's factorisation, and solving with it.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "kernels/tile_substitution.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Scales a matrix by the square of a power of two, and returns that power's exponent. The diagonal
/// of a positive definite matrix bounds the rest of it.
template <class Team, class T>
MATSTACK_INLINE RealOf<T> equilibrate_positive_definite(const Team& team, Tile<T> a) {
  const RealOf<T> exponent = half_exponent(safe_exponent(team, a.diagonal().as_column()));
  rescale(team, a, exponent + exponent);
  return exponent;
}

/// Reads the lower triangle. Leaves L there and Lᴴ in the upper one, times the outcome's scale.
template <class Team, class T>
MATSTACK_INLINE Normalised<RealOf<T>> factor_cholesky(const Team& team, Tile<T> a) {
  using V = RealOf<T>;
  mirror_lower(team, a);
  V status = select(has_non_finite(team, a), V(kStatusNonFinite), V(0));
  const V exponent = equilibrate_positive_definite(team, a);

  for (int k = 0; k < a.rows; ++k) {
    const VectorView<T> column = a.col(k);
    if (k > 0) subtract_column_product(team, column.from(k), a.from(k, 0), column.head(k));
    const V square = real(column[k]);
    const auto positive = square > V(0);
    status = first_failure(status, select(positive, V(0), index_lane<V>(k + 1)));
    const V root = sqrt(select(positive, square, V(1)));
    const V scale = V(1) / root;
    for_each(team, a.rows - k, [&](int step) {
      const T entry = step == 0 ? T(root) : column[k + step] * scale;
      a(k, k + step) = conj(entry);
      column[k + step] = entry;
    });
  }
  return {exponent, status};
}

template <class T>
class CholeskyKernel {
 public:
  using Problem = CholeskyProblem;

  MATSTACK_INLINE CholeskyKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows))) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const auto [exponent, status] = factor_cholesky(team, a_);
    clear_above_diagonal(team, a_);
    rescale(team, a_, -exponent);
    store_result(team, problem.factor, a_, status);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> a_;
};

template <class T>
struct TileCholesky : TileSubstitution<T> {
  using TileSubstitution<T>::TileSubstitution;

  template <class Team>
  MATSTACK_INLINE static Normalised<RealOf<T>> factor(const Team& team, Tile<T> a) {
    return factor_cholesky(team, a);
  }
};

template <class T, class Method = TileCholesky<T>>
class CholeskySolveKernel {
 public:
  using Problem = CholeskySolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE CholeskySolveKernel(const Problem& problem, Arena& arena)
      : a_(Method::tile(arena, extent(problem.a.rows), extent(problem.a.rows))),
        b_(Method::tile(arena, a_.rows, extent(problem.b.cols))),
        method_(b_.rows, b_.cols, arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.load(b_, problem.b);
    team.loaded();
    const auto [exponent, status] =
        problem.factored ? adopt_factor(team) : method_.factor(team, a_);
    const V b_exponent = equilibrate(team, b_);
    solve_lower_and_upper(method_, team, a_, Diagonal::stored, Diagonal::stored, b_);
    store_solution(team, problem, b_, exponent + exponent - b_exponent, status);
  }

 private:
  template <class Team>
  MATSTACK_INLINE Normalised<V> adopt_factor(const Team& team) const {
    mirror_lower(team, a_);
    const V finite = select(has_non_finite(team, a_), V(kStatusNonFinite), V(0));
    return {equilibrate(team, a_, kExtremeRoot<V>),
            first_failure(finite, zero_pivot_status(team, a_))};
  }

  Tile<T> a_;
  Tile<T> b_;
  Method method_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
