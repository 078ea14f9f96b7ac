// The kernel for Hermitian eigenproblems.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/problems.h"
#include "matstack/detail/eigh.h"

namespace matstack::detail {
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

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
