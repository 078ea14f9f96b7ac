#include "kernels/cholesky.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<CholeskyProblem> plan<kThisSet>(const CholeskyProblem& problem, DType dtype) {
  return plan_packs<CholeskyKernel>(problem, dtype);
}

template <>
Plan<CholeskySolveProblem> plan<kThisSet>(const CholeskySolveProblem& problem, DType dtype) {
  return plan_packs<CholeskySolveKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
