#include "cuda/route.cuh"
#include "kernels/polar.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const PolarProblem& problem) {
  route<PolarKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
