#include "kernels/registers/cholesky.h"

#include "cuda/cyclic/launchers.h"
#include "cuda/registers.cuh"
#include "cuda/streamed/launchers.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const CholeskyProblem& problem) {
  if (try_cyclic(launch, problem)) return;
  if (try_registers<Family::cholesky, RegisterCholeskyKernel>(launch, problem)) return;
  route_tile_kernel(launch, problem);
}

template <>
void run(const Launch& launch, const CholeskySolveProblem& problem) {
  if (!try_streamed(launch, problem)) route_tile_kernel(launch, problem);
}

}  // namespace matstack::detail::cuda
