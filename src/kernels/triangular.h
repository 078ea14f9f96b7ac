// Solving with, and inverting, a triangular matrix.
#pragma once

#include "kernels/results.h"
#include "kernels/tile_substitution.h"
#include "kernels/traits.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {

/// x = a⁻¹·b, reading one triangle of `a`. Statuses are as in the LU family. An absent `b` is the
/// identity, and x is then exactly triangular, with a diagonal of ones if `a` is said to have one.
struct TriangularSolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool upper;
  bool unit_diagonal;
};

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

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool inverse = !problem.b.present();
    team.load(a_, problem.a);
    if (!inverse) team.load(x_, problem.b);
    team.loaded();
    const Diagonal diagonal = problem.unit_diagonal ? Diagonal::unit : Diagonal::stored;
    const V status = solve_triangular(method_, team, a_, problem.upper, diagonal, inverse, x_);
    team.store(problem.x, x_);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> a_;
  Tile<T> x_;
  Method method_;
};

template <>
struct Traits<TriangularSolveProblem> {
  template <class T>
  using Kernel = TriangularSolveKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .blocks = true};
  static constexpr Footprint footprint(const TriangularSolveProblem& p) {
    return footprint_of(p.a, 0.1, p.x);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
