#include "cuda/lu/route.cuh"
#include "cuda/streamed/launchers.h"

namespace matstack::detail::cuda {
namespace {

template <class T, int N>
using InThread = FactorKernel<UnrolledFactors<T, N>>;
template <class T, int N>
using InWarp = FactorKernel<RegisterFactors<T, N>>;

}  // namespace

template <>
void run(const Launch& launch, const LuFactorProblem& problem) {
  route_lu<InThread, InWarp>(launch, problem);
}

template <>
void run(const Launch& launch, const LuSolveProblem& problem) {
  if (!try_streamed(launch, problem)) route_tile_kernel(launch, problem);
}

}  // namespace matstack::detail::cuda
