#include "cuda/blocked/lu.cuh"

#include "cuda/blocked/launchers.h"
#include "cuda/blocked/panel_driver.cuh"
#include "kernels/lu.h"

namespace matstack::detail::cuda {

template <>
bool run_blocked(const Launch& launch, const SolveProblem& problem) {
  if (!problem.b.present()) {
    return run_in_panels<BlockedInverseKernel>(launch, problem,
                                               plan_blocks(Family::inverse, launch, problem.a));
  }
  return run_in_panels<BlockedSolveKernel>(launch, problem,
                                           plan_blocks(Family::lu, launch, problem.a, problem.x));
}

template <>
bool run_blocked(const Launch& launch, const LuFactorProblem& problem) {
  // cuBLAS's batched LU leaves wrong factors after a zero pivot, so it serves only determinants.
  const bool vendor_unfit = problem.lu.present() && launch.grid.count > 1;
  const Family family = vendor_unfit ? Family::lu_factors : Family::lu;
  return run_in_panels<BlockedFactorKernel>(launch, problem,
                                            plan_blocks(family, launch, problem.a)) ||
         (vendor_unfit &&
          run_in_blocks<LuFactorKernel>(
              launch, problem, plan_blocks(Family::unblocked_lu_factors, launch, problem.a)));
}

}  // namespace matstack::detail::cuda
