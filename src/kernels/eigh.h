// The kernel for Hermitian eigenproblems.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/traits.h"
#include "matstack/detail/eigh.h"

namespace matstack::detail {

/// a·v = λ·b·v, ascending, with vᴴ·b·v = I. `b` and `vectors` may be absent. Triangles
/// and statuses are as for a CholeskyProblem.
struct EighProblem {
  Operand a;
  Operand b;
  Operand values;
  Operand vectors;
  Operand status;
};

inline namespace MATSTACK_TARGET {

template <class T>
class EighKernel {
 public:
  using Problem = EighProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE EighKernel(const Problem& problem, Arena& arena)
      : b_(arena.tile<T>(extent(problem.b.rows), extent(problem.b.rows))),
        eigh_(lay_out(extent(problem.a.rows), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(eigh_.a, problem.a);
    if (problem.b.present()) team.load(b_, problem.b);
    team.loaded();
    const V status = eigh_.decompose(team, problem.vectors.present(), b_);
    team.store(problem.values, eigh_.values().as_column());
    team.store_index(problem.status, status);
    if (problem.vectors.present()) team.store(problem.vectors, eigh_.a);
  }

 private:
  MATSTACK_INLINE static Eigh<T> lay_out(int n, Arena& arena) {
    return {arena.tile<T>(n, n), arena.vector<T>(n), arena.vector<T>(n),
            lay_out_diagonals<Tridiagonal<V>>(n, arena)};
  }

  Tile<T> b_;
  Eigh<T> eigh_;
};

template <>
struct Traits<EighProblem> {
  template <class T>
  using Kernel = EighKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .blocks = true, .small_teams = true};
  static constexpr Footprint footprint(const EighProblem& p) { return footprint_of(p.a, 8); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
