#include "cuda/cyclic/lu.cuh"

#include "cuda/cyclic/driver.cuh"
#include "cuda/cyclic/launchers.h"

namespace matstack::detail::cuda {

template <>
bool try_cyclic(const Launch& launch, const LuFactorProblem& problem) {
  return suits_cyclic(Family::lu_factors, launch, problem.a) &&
         run_in_registers<CyclicFactorKernel>(launch, problem);
}

template <>
bool try_cyclic(const Launch& launch, const SolveProblem& problem) {
  if (!problem.b.present()) {
    return suits_cyclic(Family::inverse, launch, problem.a) &&
           run_in_registers<CyclicInverseKernel>(launch, problem);
  }
  // One warp eliminates in the right-hand sides, and more would hold up the others.
  constexpr int kMostSides = 3;
  return problem.b.cols <= kMostSides && suits_cyclic(Family::lu, launch, problem.a) &&
         run_in_registers<CyclicSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
