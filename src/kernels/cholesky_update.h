// The kernel that changes a Cholesky factor by a matrix of low rank.
#pragma once

#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/cholesky_update.h"

namespace matstack::detail {

/// Both factors are lower triangles. The status is positive where a downdate leaves a leading minor
/// that is not positive definite. `v` may have no columns.
struct CholeskyUpdateProblem {
  Operand factor;
  Operand v;
  Operand updated;
  Operand status;
  bool downdate;
};

inline namespace MATSTACK_TARGET {

template <class T>
class CholeskyUpdateKernel {
 public:
  using Problem = CholeskyUpdateProblem;

  MATSTACK_INLINE CholeskyUpdateKernel(const Problem& problem, Arena& arena)
      : v_(arena.tile<T>(extent(problem.factor.rows), extent(problem.v.cols))),
        l_(arena.tile<T>(v_.rows, v_.rows)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(l_, problem.factor);
    if (v_.cols > 0) team.load(v_, problem.v);
    team.loaded();
    const RealOf<T> status = update_cholesky(team, l_, v_, problem.downdate);
    team.store(problem.updated, l_);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> v_;
  Tile<T> l_;
};

template <>
struct Traits<CholeskyUpdateProblem> {
  template <class T>
  using Kernel = CholeskyUpdateKernel<T>;
  static constexpr Routes kRoutes{.tiles_in_blocks = BlockWork::lines, .tiles_at_any_size = true};
  static constexpr Footprint footprint(const CholeskyUpdateProblem& p) {
    return footprint_of(p.factor, 0.1, p.v);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
