#include "cuda/lu_route.cuh"

namespace matstack::detail::cuda {
namespace {

template <class T, int N>
using InWarp = FactorAndSolveKernel<RegisterFactors<T, N>>;
template <class T, int Rows>
using InBlock = FactorAndSolveKernel<BlockFactors<T, Rows>>;

}  // namespace

template <>
void run(const Launch& launch, const SolveProblem& problem) {
  if (!problem.b.present()) {
    invert(launch, problem);
  } else if (problem.b.cols == 1) {
    route_lu<UnrolledSolveKernel, RegisterVectorSolveKernel, InBlock>(launch, problem);
  } else {
    route_lu<UnrolledSolveKernel, InWarp, InBlock>(launch, problem);
  }
}

}  // namespace matstack::detail::cuda
