#include "cuda/blocked/cholesky.cuh"

#include "cuda/blocked/launchers.h"
#include "cuda/blocked/panel_driver.cuh"

namespace matstack::detail::cuda {

bool run_blocked(const Launch& launch, const CholeskyProblem& problem) {
  return run_in_panels<BlockedCholeskyKernel>(launch, problem,
                                              plan_blocks(Family::cholesky, launch, problem.a));
}

bool run_blocked(const Launch& launch, const CholeskySolveProblem& problem) {
  const Family family = problem.factored ? Family::substitution : Family::cholesky;
  return run_in_panels<BlockedCholeskySolveKernel>(
      launch, problem, plan_blocks(family, launch, problem.a, problem.x));
}

}  // namespace matstack::detail::cuda
