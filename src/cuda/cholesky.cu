#include "kernels/registers/cholesky.h"

#include "cuda/registers.cuh"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const CholeskyProblem& problem) {
  if (try_registers<Family::cholesky, RegisterCholeskyKernel>(launch, problem)) return;
  route_tile_kernel(launch, problem);
}

}  // namespace matstack::detail::cuda

MATSTACK_ROUTE_TILE_KERNEL(CholeskySolveProblem)
