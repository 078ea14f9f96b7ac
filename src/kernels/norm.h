// The kernel for matrix norms.
#pragma once

#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/norm.h"

namespace matstack::detail {

/// Frobenius's norm or, if `by_columns`, the largest or the `least` sum of magnitudes down a
/// column. `norm` is real.
struct NormProblem {
  Operand a;
  Operand norm;
  bool by_columns;
  bool least;
};

inline namespace MATSTACK_TARGET {

template <class T>
class NormKernel {
 public:
  using Problem = NormProblem;

  MATSTACK_INLINE NormKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.cols))) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    team.store_value(problem.norm, problem.by_columns ? extreme_column_sum(team, a_, problem.least)
                                                      : frobenius_norm(team, a_));
  }

 private:
  Tile<T> a_;
};

template <>
struct Traits<NormProblem> {
  template <class T>
  using Kernel = NormKernel<T>;
  static constexpr Routes kRoutes{.tiles_in_blocks = BlockWork::elements,
                                  .tiles_at_any_size = true};
  static constexpr Footprint footprint(const NormProblem& p) {
    Footprint found = footprint_of(p.a, 1);
    found.work = static_cast<double>(found.largest);
    return found;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
