#include "cuda/route.cuh"
#include "kernels/polar.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const PolarProblem& problem) {
  route_to_warps<PolarKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
