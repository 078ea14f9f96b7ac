#include "kernels/lu.h"

#include "cpu/lanes/driver.h"
#include "cpu/lanes/unrolled.h"

namespace matstack::detail::cpu {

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

template <>
Plan<LuFactorProblem> plan<kThisSet>(const LuFactorProblem& problem, DType dtype) {
  return plan_packs<LuFactorKernel>(problem, dtype);
}

template <>
Plan<LuSolveProblem> plan<kThisSet>(const LuSolveProblem& problem, DType dtype) {
  return plan_packs<LuSolveKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
