#include "kernels/triangular.h"

#include "cuda/route.cuh"
#include "cuda/streamed/launchers.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const TriangularSolveProblem& problem) {
  if (!try_streamed(launch, problem)) route_tile_kernel(launch, problem);
}

}  // namespace matstack::detail::cuda
