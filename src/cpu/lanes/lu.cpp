#include "kernels/lu.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<SolveProblem> plan<kThisSet>(const SolveProblem& problem, DType dtype) {
  return problem.b.present() ? plan_packs<SolveKernel>(problem, dtype)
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
