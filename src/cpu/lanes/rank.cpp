#include "kernels/rank.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<SvdSolveProblem> plan<kThisSet>(const SvdSolveProblem& problem, DType dtype) {
  return plan_packs<SvdSolveKernel>(problem, dtype);
}

template <>
Plan<RankProblem> plan<kThisSet>(const RankProblem& problem, DType dtype) {
  return plan_packs<RankKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
