// The product of two tiles, as a kernel.
#pragma once

#include "kernels/arena.h"
#include "kernels/traits.h"
#include "matstack/detail/products.h"

namespace matstack::detail {

struct MatmulProblem {
  Operand a;
  Operand b;
  Operand product;
};

/// The same product, as bᵀ·aᵀ.
MATSTACK_INLINE MatmulProblem transposed(const MatmulProblem& problem) {
  return {problem.b.transposed(), problem.a.transposed(), problem.product.transposed()};
}

inline namespace MATSTACK_TARGET {

template <class T>
class MatmulKernel {
 public:
  using Problem = MatmulProblem;

  MATSTACK_INLINE MatmulKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(extent(problem.a.rows), extent(problem.a.cols))),
        b_(arena.tile<T>(a_.cols, extent(problem.b.cols))),
        product_(arena.tile<T>(a_.rows, b_.cols)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.load(b_, problem.b);
    team.loaded();
    multiply(team, product_, a_, b_);
    team.store(problem.product, product_);
  }

 private:
  Tile<T> a_;
  Tile<T> b_;
  Tile<T> product_;
};

template <>
struct Traits<MatmulProblem> {
  template <class T>
  using Kernel = MatmulKernel<T>;
  static constexpr Routes kRoutes{.blocks = true, .small_teams = true};
  static constexpr Footprint footprint(const MatmulProblem& p) {
    Footprint result = footprint_of(p.a, 0, p.product);
    result.small = result.small && is_small(p.b.rows, p.b.cols);
    result.work = static_cast<double>(p.a.rows * p.a.cols) * static_cast<double>(p.b.cols);
    return result;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
