#include "cuda/blocked/cholesky.cuh"

#include "cuda/block_driver.cuh"
#include "cuda/blocked/launchers.h"

namespace matstack::detail::cuda {

bool run_blocked(const Launch& launch, const CholeskyProblem& problem) {
  return run_in_blocks<BlockedCholeskyKernel>(launch, problem,
                                              plan_blocks(Family::cholesky, launch, problem.a));
}

bool run_blocked(const Launch& launch, const CholeskySolveProblem& problem) {
  const Family family = problem.factored ? Family::substitution : Family::cholesky;
  return run_in_blocks<BlockedCholeskySolveKernel>(
      launch, problem, plan_blocks(family, launch, problem.a, problem.x));
}

}  // namespace matstack::detail::cuda
