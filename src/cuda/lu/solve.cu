#include "cuda/lu/route.cuh"

namespace matstack::detail::cuda {
namespace {

template <class T, int N>
using InWarp = FactorAndSolveKernel<RegisterFactors<T, N>>;

}  // namespace

template <>
void run(const Launch& launch, const SolveProblem& problem) {
  if (solve_in_long_rows(launch, problem)) return;
  if (!problem.b.present()) {
    invert(launch, problem);
  } else if (problem.b.cols == 1) {
    route_lu<UnrolledVectorSolveKernel, RegisterVectorSolveKernel>(launch, problem);
  } else {
    route_lu<UnrolledSolveKernel, InWarp>(launch, problem);
  }
}

}  // namespace matstack::detail::cuda
