#include "cuda/blocked/triangular.cuh"

#include "cuda/blocked/launchers.h"
#include "cuda/blocked/panel_driver.cuh"
#include "kernels/lu.h"
#include "kernels/triangular.h"

namespace matstack::detail::cuda {
namespace {

template <class T, int W>
using BlockedTriangularKernel = TriangularSolveKernel<T, BlockedSubstitution<T, W>>;
template <class T, int W>
using BlockedLuSolveKernel = LuSolveKernel<T, BlockedSubstitution<T, W>>;

}  // namespace

template <>
bool run_blocked(const Launch& launch, const TriangularSolveProblem& problem) {
  return run_in_panels<BlockedTriangularKernel>(
      launch, problem, plan_blocks(Family::substitution, launch, problem.a, problem.x));
}

template <>
bool run_blocked(const Launch& launch, const LuSolveProblem& problem) {
  return run_in_panels<BlockedLuSolveKernel>(
      launch, problem, plan_blocks(Family::substitution, launch, problem.lu, problem.x));
}

}  // namespace matstack::detail::cuda
