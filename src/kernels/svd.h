// The kernel for the singular value decomposition.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/traits.h"
#include "matstack/detail/svd.h"

namespace matstack::detail {

/// `a` is square or tall. `u` and `vh` are both present or both absent; u.cols says thin or full.
struct SvdProblem {
  Operand a;
  Operand u;
  Operand s;
  Operand vh;
  Operand status;
};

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

template <>
struct Traits<SvdProblem> {
  template <class T>
  using Kernel = SvdKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .blocks = true, .small_teams = true};
  static constexpr Footprint footprint(const SvdProblem& p) { return footprint_of(p.a, 15, p.u); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
