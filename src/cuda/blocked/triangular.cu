#include "cuda/blocked/triangular.cuh"

#include "cuda/block_driver.cuh"
#include "cuda/blocked/launchers.h"
#include "kernels/lu.h"
#include "kernels/triangular.h"

namespace matstack::detail::cuda {
namespace {

template <class T>
using BlockedTriangularKernel = TriangularSolveKernel<T, BlockedSubstitution<T>>;
template <class T>
using BlockedLuSolveKernel = LuSolveKernel<T, BlockedSubstitution<T>>;

}  // namespace

bool run_blocked(const Launch& launch, const TriangularSolveProblem& problem) {
  return run_in_blocks<BlockedTriangularKernel>(
      launch, problem, plan_blocks(Family::substitution, launch, problem.a, problem.x));
}

bool run_blocked(const Launch& launch, const LuSolveProblem& problem) {
  return run_in_blocks<BlockedLuSolveKernel>(
      launch, problem, plan_blocks(Family::substitution, launch, problem.lu, problem.x));
}

}  // namespace matstack::detail::cuda
