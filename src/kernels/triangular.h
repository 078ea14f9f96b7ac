// Solving with, and inverting, a triangular matrix.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "kernels/tile_substitution.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T, class Method = TileSubstitution<T>>
class TriangularSolveKernel {
 public:
  using Problem = TriangularSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE TriangularSolveKernel(const Problem& problem, Arena& arena)
      : a_(Method::tile(arena, extent(problem.a.rows), extent(problem.a.rows))),
        x_(Method::tile(arena, a_.rows, extent(problem.x.cols))),
        method_(x_.rows, x_.cols, arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool inverse = !problem.b.present();
    team.load(a_, problem.a);
    if (!inverse) team.load(x_, problem.b);
    team.loaded();
    if (inverse) set_identity(team, x_);

    const Tile<T> lower = problem.upper ? a_.reversed() : a_;
    clear_above_diagonal(team, lower);
    if (problem.unit_diagonal) for_each(team, a_.rows, [&](int i) { a_(i, i) = constant<T>(1); });
    const V exponent = equilibrate(team, a_) - equilibrate(team, x_);
    method_.solve_lower(team, lower, Diagonal::stored, problem.upper ? x_.upside_down() : x_);
    if (inverse) clear_above_diagonal(team, problem.upper ? x_.transposed() : x_);
    store_solution(team, problem, x_, exponent, zero_pivot_status(team, a_));
  }

 private:
  Tile<T> a_;
  Tile<T> x_;
  Method method_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
