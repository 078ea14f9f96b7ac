// LU factorisation with row pivoting, and the kernels built on it.
//
// A kernel is a class: its constructor lays out its tiles, and run() takes one team's matrices from
// the operands to the results.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "kernels/tile_substitution.h"
#include "matstack/detail/determinant.h"
#include "matstack/detail/equilibration.h"
#include "matstack/detail/pivot.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Factors the leading square of `a` in place, in Crout's order. Any further columns are right-hand
/// sides, and come out multiplied by L⁻¹·P. `on_swap(k, partner, swap)` hears of each step's swap.
template <class Team, class T, class OnSwap>
MATSTACK_INLINE void factor_lu(const Team& team, Tile<T> a, bool pivot, OnSwap on_swap) {
  using V = RealOf<T>;
  const int n = a.rows;
  for (int k = 0; k < n; ++k) {
    const VectorView<T> column = a.col(k);
    if (k > 0) subtract_column_product(team, column.from(k), a.from(k, 0), column.head(k));
    if (pivot && k + 1 < n) {
      const V partner = index_of_greatest(team, column, k, [](T x) { return abs1(x); });
      const RowSwap<V> swap(k, partner, k + 1, n);
      swap.apply(team, a);
      on_swap(k, partner, swap);
    }
    if (k + 1 < n) {
      const Eliminator<T> eliminator(column[k]);
      const VectorView<T> below = column.from(k + 1);
      for_each(team, below.size, [&](int i) { below[i] = eliminator.multiplier(below[i]); });
    }
    if (k > 0) subtract_row_product(team, a.row(k).from(k + 1), a.row(k).head(k), a.from(0, k + 1));
  }
}

template <class Team, class V>
MATSTACK_INLINE void number_in_order(const Team& team, VectorView<V> indices) {
  for_each(team, indices.size, [&](int i) { indices[i] = index_lane<V>(i); });
}

/// b = P·b, or `backwards` Pᵀ·b.
template <class Team, class T>
MATSTACK_INLINE void apply_swaps(const Team& team, VectorView<RealOf<T>> swaps, Tile<T> b,
                                 bool backwards) {
  // A member takes a column through all the swaps, so they need no sync between them.
  const bool by_column = LaneTraits<RealOf<T>>::lanes == 1;
  for_each(team, by_column ? b.cols : 1, [&](int j) {
    for (int step = 0; step < swaps.size; ++step) {
      const int k = backwards ? swaps.size - 1 - step : step;
      RowSwap<RealOf<T>>(k, swaps[k], 0, swaps.size)
          .apply(Solo{}, by_column ? b.col(j).as_column() : b);
    }
  });
}

/// Stores whatever a LuFactorProblem asks for, from the factors of a scaled matrix.
template <class Team, class T>
MATSTACK_INLINE void store_factorisation(const Team& team, const LuFactorProblem& problem,
                                         Tile<T> lu, VectorView<RealOf<T>> pivots,
                                         const Equilibration<RealOf<T>>& scaling) {
  using V = RealOf<T>;
  if (!problem.lu.present()) {
    Determinant<T> determinant(-scaling.determinant_exponent(lu.rows));
    for (int k = 0; k < lu.rows; ++k) determinant.multiply(lu(k, k), pivots[k] > index_lane<V>(k));
    if (problem.det.present()) team.store_value(problem.det, determinant.value());
    if (problem.sign.present()) team.store_value(problem.sign, determinant.sign());
    if (problem.logabsdet.present()) team.store_value(problem.logabsdet, determinant.log_abs());
    return;
  }
  rescale_upper(team, lu, -scaling.exponent);
  if (problem.row_exponents.present()) {
    const VectorView<V> exponents = scaling.rows.head(lu.rows);
    for_each(team, lu.rows - scaling.rows.size, [&](int i) { exponents[i] = V(0); });
    team.store(problem.row_exponents, exponents.as_column());
  }
  team.store_index(problem.status, zero_pivot_status(team, lu));
  team.store_indices(problem.pivots, pivots);
  team.store(problem.lu, lu);
}

/// Stores the inverse of a matrix from that of its scaled form.
template <class Team, class T>
MATSTACK_INLINE void store_inverse(const Team& team, const SolveProblem& problem, Tile<T> x,
                                   const Equilibration<RealOf<T>>& scaling, RealOf<T> status) {
  unscale_inverse(team, x, scaling, [](int j) { return j; });
  store_result(team, problem.x, x, status);
  team.store_index(problem.status, status);
}

/// A way of factoring: it turns input() into lu() and swaps() as LAPACK lays them out, after
/// equilibrate_system() with `b` and `work`. The unrolled and the GPU's own have the same form.
template <class T>
class TileFactors {
 public:
  using Element = T;
  using V = RealOf<T>;

  MATSTACK_INLINE TileFactors(int n, Arena& arena)
      : a_(arena.tile<T>(n, n)), swaps_(arena.vector<V>(n)) {}

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return a_; }
  [[nodiscard]] MATSTACK_INLINE Tile<T> lu() const { return a_; }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> swaps() const { return swaps_; }

  template <class Team>
  MATSTACK_INLINE Equilibration<V> factor(const Team& team, bool pivoting, Tile<T> b,
                                          Tile<V> work) const {
    const Equilibration<V> scaling = equilibrate_system(team, a_, b, work);
    number_in_order(team, swaps_);
    factor_lu(team, a_, pivoting, [&](int k, V partner, const RowSwap<V>&) {
      if (team.rank() == 0) swaps_[k] = partner;
    });
    team.sync();
    return scaling;
  }

 private:
  Tile<T> a_;
  VectorView<V> swaps_;
};

template <class Factors>
class FactorKernel {
 public:
  using Problem = LuFactorProblem;
  using V = RealOf<typename Factors::Element>;

  MATSTACK_INLINE FactorKernel(const Problem& problem, Arena& arena)
      : factors_(extent(problem.a.rows), arena),
        work_(equilibration_work<V>(arena, may_scale_rows(problem) ? extent(problem.a.rows) : 0)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(factors_.input(), problem.a);
    team.loaded();
    const auto scaling = factors_.factor(team, problem.pivot, {}, work_);
    store_factorisation(team, problem, factors_.lu(), factors_.swaps(), scaling);
  }

 private:
  Factors factors_;
  Tile<V> work_;
};

template <class T>
using LuFactorKernel = FactorKernel<TileFactors<T>>;

template <class Factors>
class FactorAndSolveKernel {
 public:
  using Problem = SolveProblem;
  using T = typename Factors::Element;

  MATSTACK_INLINE FactorAndSolveKernel(const Problem& problem, Arena& arena)
      : factors_(extent(problem.a.rows), arena),
        b_(arena.tile<T>(extent(problem.b.rows), extent(problem.b.cols))),
        work_(equilibration_work<RealOf<T>>(arena, b_.rows)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(factors_.input(), problem.a);
    team.load(b_, problem.b);
    team.loaded();
    const RealOf<T> b_exponent = equilibrate(team, b_);
    const RealOf<T> exponent = factors_.factor(team, problem.pivot, b_, work_).solution_exponent();
    const Tile<T> lu = factors_.lu();
    apply_swaps(team, factors_.swaps(), b_, /*backwards=*/false);
    solve_lower(team, lu, Diagonal::unit, b_);
    solve_upper(team, lu, Diagonal::stored, b_);
    store_solution(team, problem, b_, exponent - b_exponent, zero_pivot_status(team, lu));
  }

 private:
  Factors factors_;
  Tile<T> b_;
  Tile<RealOf<T>> work_;
};

/// Carries the right-hand sides through the elimination.
template <class T>
class SolveKernel {
 public:
  using Problem = SolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE SolveKernel(const Problem& problem, Arena& arena)
      : both_(
            arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows) + extent(problem.x.cols))),
        work_(equilibration_work<V>(arena, both_.rows)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, both_.rows);
    const Tile<T> b = both_.from(0, both_.rows);
    team.load(a, problem.a);
    team.load(b, problem.b);
    team.loaded();
    const V b_exponent = equilibrate(team, b);
    const V exponent = equilibrate_system(team, a, b, work_).solution_exponent() - b_exponent;
    factor_lu(team, both_, problem.pivot, [](int, V, const RowSwap<V>&) {});
    solve_upper(team, a, Diagonal::stored, b);
    store_solution(team, problem, b, exponent, zero_pivot_status(team, a));
  }

 private:
  Tile<T> both_;
  Tile<V> work_;
};

/// Solves against the identity, which makes a·x - I small, as NumPy's inverse does.
template <class T>
class InverseKernel {
 public:
  using Problem = SolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE InverseKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows))),
        x_(arena.tile<T>(a_.rows, a_.rows)),
        origins_(arena.vector<V>(a_.rows)),
        work_(equilibration_work<V>(arena, a_.rows)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const Equilibration<V> scaling = equilibrate_system(team, a_, {}, work_);
    number_in_order(team, origins_);
    factor_lu(team, a_, problem.pivot,
              [&](int, V, const RowSwap<V>& swap) { swap.apply(team, origins_.as_column()); });
    for_each(team, x_, [&](int i, int j) {
      x_(i, j) = T(select(origins_[i] == index_lane<V>(j), V(1), V(0)));
    });
    solve_lower(team, a_, Diagonal::unit, x_);
    solve_upper(team, a_, Diagonal::stored, x_);
    store_inverse(team, problem, x_, scaling, zero_pivot_status(team, a_));
  }

 private:
  Tile<T> a_;
  Tile<T> x_;
  VectorView<V> origins_;
  Tile<V> work_;
};

template <class T, class Method = TileSubstitution<T>>
class LuSolveKernel {
 public:
  using Problem = LuSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE LuSolveKernel(const Problem& problem, Arena& arena)
      : lu_(Method::tile(arena, extent(problem.lu.rows), extent(problem.lu.rows))),
        b_(Method::tile(arena, lu_.rows, extent(problem.b.cols))),
        method_(b_.rows, b_.cols, arena),
        pivots_(arena.vector<V>(lu_.rows)),
        rows_(arena.vector<V>(extent(problem.row_exponents.rows))) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    // The adjoint's factors are Uᴴ below the diagonal and the unit Lᴴ above it.
    const bool adjoint = problem.adjoint;
    team.load(lu_, adjoint ? problem.lu.adjoint() : problem.lu);
    team.load(b_, problem.b);
    team.load_indices(pivots_, problem.pivots);
    if (rows_.size > 0) team.load(rows_.as_column(), problem.row_exponents);
    team.loaded();
    const V status = first_failure(check_pivots(team), zero_pivot_status(team, lu_));
    V exponent = equilibrate_u(team, adjoint ? lu_.transposed() : lu_) - equilibrate(team, b_);
    if (rows_.size > 0) exponent = exponent - scale_rows(team, b_, rows_);

    if (!adjoint) apply_swaps(team, pivots_, b_, /*backwards=*/false);
    solve_lower_and_upper(method_, team, lu_, adjoint ? Diagonal::stored : Diagonal::unit,
                          adjoint ? Diagonal::unit : Diagonal::stored, b_);
    if (adjoint) apply_swaps(team, pivots_, b_, /*backwards=*/true);
    store_solution(team, problem, b_, exponent, status);
  }

 private:
  /// Finds the first index that is out of range, and makes them all safe to use.
  template <class Team>
  MATSTACK_INLINE V check_pivots(const Team& team) const {
    const V last = index_lane<V>(pivots_.size - 1);
    return first_position<V>(team, pivots_.size, [&](int k) {
      const V given = pivots_[k];
      pivots_[k] = min(last, max(V(0), given));
      return !(pivots_[k] == given);
    });
  }

  /// L has no scale of its own, so U's diagonal decides, and only U is scaled.
  template <class Team>
  MATSTACK_INLINE static V equilibrate_u(const Team& team, Tile<T> lu) {
    const V exponent = equilibrate(team, lu.diagonal().as_column());
    if (team.any_of(!is_zero(exponent))) {
      for_each(team, lu, [&](int i, int j) {
        if (j > i) lu(i, j) = times_power_of_two(lu(i, j), exponent);
      });
    }
    return exponent;
  }

  Tile<T> lu_;
  Tile<T> b_;
  Method method_;
  VectorView<V> pivots_;
  VectorView<V> rows_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
