#include "kernels/lu.h"

#include "cpu/lanes/driver.h"
#include "kernels/unrolled_lu.h"

namespace matstack::detail::cpu {
namespace {

template <class T, int N>
using UnrolledFactorKernel = FactorKernel<UnrolledFactors<T, N>>;

}  // namespace

template <>
Plan<LuFactorProblem> plan<kThisSet>(const LuFactorProblem& problem, DType dtype) {
  return problem.a.rows <= kMostUnrolledSize ? plan_unrolled<UnrolledFactorKernel>(problem, dtype)
                                             : plan_packs<LuFactorKernel>(problem, dtype);
}

template <>
Plan<SolveProblem> plan<kThisSet>(const SolveProblem& problem, DType dtype) {
  const bool unrolled = problem.a.rows <= kMostUnrolledSize;
  if (problem.b.present()) {
    return unrolled ? plan_unrolled<UnrolledSolveKernel>(problem, dtype)
                    : plan_packs<SolveKernel>(problem, dtype);
  }
  return unrolled ? plan_unrolled<UnrolledInverseKernel>(problem, dtype)
                  : plan_packs<InverseKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu

MATSTACK_PLAN_TILE_KERNEL(LuSolveProblem)
