// The kernel for the singular value decomposition.
#pragma once

#include "kernels/diagonals.h"
#include "kernels/traits.h"
#include "kernels/unrolled_size.h"
#include "matstack/detail/svd.h"
#include "matstack/detail/unrolled_svd.h"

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

/// What any kernel of the SVD does with its Svd, or one of its like.
template <AnyTeam Team, class Factors>
MATSTACK_INLINE void run_svd(const Team& team, const SvdProblem& problem, const Factors& svd) {
  team.load(svd.input(), problem.a);
  team.loaded();
  const auto status = decompose(team, svd);
  team.store(problem.s, svd.values().as_column());
  team.store_index(problem.status, status);
  if (!problem.u.present()) return;
  team.store(problem.u, svd.u);
  team.store(problem.vh, svd.vh.head(svd.vh.cols, svd.vh.cols));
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
    run_svd(team, problem, svd_);
  }

 private:
  Svd<T> svd_;
};

template <class T, int N>
MATSTACK_INLINE UnrolledSvd<T, N, N> lay_out_unrolled_svd(bool with_vectors, Arena& arena) {
  return {arena.tile<T>(N, N), arena.tile<T>(N, N).head(with_vectors ? N : 0, N),
          arena.vector<RealOf<T>>(N)};
}

template <class T, int N>
class UnrolledSvdKernel {
 public:
  using Problem = SvdProblem;
  static constexpr int kHeldRegisters = unrolled_registers<T>(N, 2);

  MATSTACK_INLINE UnrolledSvdKernel(const Problem& problem, Arena& arena)
      : svd_(lay_out_unrolled_svd<T, N>(problem.u.present(), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    run_svd(team, problem, svd_);
  }

 private:
  UnrolledSvd<T, N, N> svd_;
};

template <>
struct Traits<SvdProblem> {
  template <class T>
  using Kernel = SvdKernel<T>;
  template <class T, int N>
  using Unrolled = UnrolledSvdKernel<T, N>;
  static constexpr Routes kRoutes{
      .unrolled = true, .per_core = true, .blocks = true, .small_teams = true, .rotated_sides = 2};
  static constexpr Footprint footprint(const SvdProblem& p) { return footprint_of(p.a, 15, p.u); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
