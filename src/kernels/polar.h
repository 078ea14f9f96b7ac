// The kernel for the polar decomposition.
#pragma once

#include "kernels/svd.h"
#include "kernels/traits.h"
#include "matstack/detail/polar.h"

namespace matstack::detail {

/// a = u·p for any shape, with p exactly Hermitian. `rotation` comes only with real square
/// matrices: where det(u) would be -1, the least singular value changes sign.
struct PolarProblem {
  Operand a;
  Operand u;
  Operand p;
  Operand status;
  bool rotation;
};

inline namespace MATSTACK_TARGET {

template <class T>
class PolarKernel {
 public:
  using Problem = PolarProblem;

  MATSTACK_INLINE PolarKernel(const Problem& problem, Arena& arena)
      : polar_(lay_out(extent(problem.a.rows), extent(problem.a.cols), arena)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(polar_.svd.input(), polar_.wide ? problem.a.transposed() : problem.a);
    team.loaded();
    const RealOf<T> status = polar_.decompose(team, problem.rotation);
    team.store(polar_.wide ? problem.u.transposed() : problem.u, polar_.u);
    team.store(problem.p, polar_.p);
    team.store_index(problem.status, status);
  }

 private:
  MATSTACK_INLINE static Polar<T> lay_out(int rows, int cols, Arena& arena) {
    const int longer = max(rows, cols);
    const int shorter = min(rows, cols);
    return {lay_out_svd<T>(longer, shorter, shorter, arena), arena.tile<T>(longer, shorter),
            arena.tile<T>(cols, cols), rows < cols};
  }

  Polar<T> polar_;
};

template <>
struct Traits<PolarProblem> {
  template <class T>
  using Kernel = PolarKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .small_teams = true};
  static constexpr Footprint footprint(const PolarProblem& p) { return footprint_of(p.a, 15, p.p); }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
