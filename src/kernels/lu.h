// The kernels of the LU family.
#pragma once

#include "kernels/results.h"
#include "kernels/tile_substitution.h"
#include "kernels/traits.h"
#include "matstack/detail/lu.h"

namespace matstack::detail {

// In the LU family the status is the first zero pivot, but 0 for a matrix that holds a NaN.

/// An absent `b` is the identity, and x is then the inverse.
struct SolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool pivot;
};

/// Any of the outputs may be absent. A singular matrix keeps them all. With `row_exponents`, a real
/// vector, the factors are those of `a` with each row multiplied by that power of two.
struct LuFactorProblem {
  Operand a;
  Operand lu;
  Operand pivots;
  Operand row_exponents;
  Operand det;
  Operand sign;
  Operand logabsdet;
  Operand status;
  bool pivot;
};

/// Whether nobody needs the factors of `a` itself.
MATSTACK_INLINE bool may_scale_rows(const LuFactorProblem& problem) {
  return !problem.lu.present() || problem.row_exponents.present();
}

/// A pivot index outside the matrix fails like a zero pivot. `row_exponents` may be absent, and
/// never comes with `adjoint`.
struct LuSolveProblem {
  Operand lu;
  Operand pivots;
  Operand row_exponents;
  Operand b;
  Operand x;
  Operand status;
  bool adjoint;
};

inline namespace MATSTACK_TARGET {

/// Stores whatever a LuFactorProblem asks for, from the factors of a scaled matrix.
template <AnyTeam Team, class T>
MATSTACK_INLINE void store_factorisation(const Team& team, const LuFactorProblem& problem,
                                         Tile<T> lu, VectorView<RealOf<T>> pivots,
                                         const Equilibration<RealOf<T>>& scaling) {
  using V = RealOf<T>;
  if (!problem.lu.present()) {
    const Determinant<T> determinant = determinant_of(lu, pivots, scaling);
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
template <AnyTeam Team, class T>
MATSTACK_INLINE void store_inverse(const Team& team, const SolveProblem& problem, Tile<T> x,
                                   const Equilibration<RealOf<T>>& scaling, RealOf<T> status) {
  unscale_inverse(team, x, scaling, [](int j) { return j; });
  store_result(team, problem.x, x, status);
  team.store_index(problem.status, status);
}

/// A way of factoring: it turns input() into lu() and swaps() as LAPACK lays them out, after
/// equilibrate_system() with `b` and `work`. The GPU's own have the same form.
template <class T, int N = kDynamic>
class TileFactors {
 public:
  using Element = T;
  using V = RealOf<T>;

  MATSTACK_INLINE TileFactors(int n, Arena& arena)
      : a_(arena.tile<T>(N == kDynamic ? n : N, N == kDynamic ? n : N)),
        swaps_(arena.vector<V>(a_.rows)) {}

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return a_; }
  [[nodiscard]] MATSTACK_INLINE Tile<T> lu() const { return a_; }
  [[nodiscard]] MATSTACK_INLINE VectorView<V> swaps() const { return swaps_; }

  template <AnyTeam Team>
  MATSTACK_INLINE Equilibration<V> factor(const Team& team, bool pivoting, Tile<T> b,
                                          Tile<V> work) const {
    return Lu<T, N>{Tile<T, N, N>(a_), swaps_, work}.factor(team, pivoting, b);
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

  template <AnyTeam Team>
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

  template <AnyTeam Team>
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

template <class T>
class SolveKernel {
 public:
  using Problem = SolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE SolveKernel(const Problem& problem, Arena& arena)
      : both_(
            arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows) + extent(problem.x.cols))),
        work_(equilibration_work<V>(arena, both_.rows)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, both_.rows);
    const Tile<T> b = both_.from(0, both_.rows);
    team.load(a, problem.a);
    team.load(b, problem.b);
    team.loaded();
    const V status = Lu<T>{a, {}, work_}.solve(team, problem.pivot, b);
    team.store(problem.x, b);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> both_;
  Tile<V> work_;
};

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

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const V status = Lu<T>{a_, origins_, work_}.invert(team, problem.pivot, x_);
    team.store(problem.x, x_);
    team.store_index(problem.status, status);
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

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool adjoint = problem.adjoint;
    team.load(lu_, adjoint ? problem.lu.adjoint() : problem.lu);
    team.load(b_, problem.b);
    team.load_indices(pivots_, problem.pivots);
    if (rows_.size > 0) team.load(rows_.as_column(), problem.row_exponents);
    team.loaded();
    const V status = GivenLu<T>{lu_, pivots_, rows_}.solve(method_, team, adjoint, b_);
    team.store(problem.x, b_);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> lu_;
  Tile<T> b_;
  Method method_;
  VectorView<V> pivots_;
  VectorView<V> rows_;
};

template <>
struct Traits<SolveProblem> {
  // It has no Kernel: each back end chooses among the solves and inverses by size.
  static constexpr Routes kRoutes{.per_core = true, .blocks = true};
  static constexpr Footprint footprint(const SolveProblem& p) { return footprint_of(p.a, 1, p.x); }
};

template <>
struct Traits<LuFactorProblem> {
  template <class T>
  using Kernel = LuFactorKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .blocks = true};
  static constexpr Footprint footprint(const LuFactorProblem& p) { return footprint_of(p.a, 1); }
};

template <>
struct Traits<LuSolveProblem> {
  template <class T>
  using Kernel = LuSolveKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .blocks = true};
  static constexpr Footprint footprint(const LuSolveProblem& p) {
    return footprint_of(p.lu, 0.1, p.x);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
