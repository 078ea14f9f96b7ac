#include "cuda/lu/route.cuh"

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

}  // namespace matstack::detail::cuda

MATSTACK_ROUTE_TILE_KERNEL(LuSolveProblem)
