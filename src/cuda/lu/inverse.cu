#include "cuda/lu/route.cuh"

namespace matstack::detail::cuda {

void invert(const Launch& launch, const SolveProblem& problem) {
  route_lu<UnrolledInverseKernel, RegisterInverseKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
