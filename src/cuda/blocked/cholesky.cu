#include "cuda/blocked/cholesky.cuh"

#include "cuda/blocked/launchers.h"
#include "cuda/blocked/panel_driver.cuh"
#include "kernels/cholesky.h"

namespace matstack::detail::cuda {

template <>
bool run_blocked(const Launch& launch, const CholeskyProblem& problem) {
  return run_in_panels<BlockedCholeskyKernel>(launch, problem,
                                              plan_blocks(Family::cholesky, launch, problem.a));
}

template <>
bool run_blocked(const Launch& launch, const CholeskySolveProblem& problem) {
  const Family family = problem.factored ? Family::substitution : Family::cholesky;
  return run_in_panels<BlockedCholeskySolveKernel>(
      launch, problem, plan_blocks(family, launch, problem.a, problem.x));
}

}  // namespace matstack::detail::cuda
