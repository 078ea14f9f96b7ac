// The kernel for the singular value decomposition.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/problems.h"
#include "matstack/detail/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// `u_cols` is 0 for the values alone.
template <class T>
MATSTACK_INLINE Svd<T> lay_out_svd(int rows, int cols, int u_cols, Arena& arena) {
  return {arena.tile<T>(rows, max(u_cols, cols)), arena.tile<T>(u_cols > 0 ? cols : 0, cols),
          arena.vector<T>(cols), arena.vector<T>(cols),
          lay_out_diagonals<Bidiagonal<RealOf<T>>>(cols, arena)};
}

template <class T>
class SvdKernel {
 public:
  using Problem = SvdProblem;

  MATSTACK_INLINE SvdKernel(const Problem& problem, Arena& arena)
      : svd_(lay_out_svd<T>(extent(problem.a.rows), extent(problem.a.cols), extent(problem.u.cols),
                            arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(svd_.input(), problem.a);
    team.loaded();
    const RealOf<T> status = svd_.decompose(team);
    team.store(problem.s, svd_.values().as_column());
    team.store_index(problem.status, status);
    if (!problem.u.present()) return;
    team.store(problem.u, svd_.u);
    team.store(problem.vh, svd_.vh);
  }

 private:
  Svd<T> svd_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
