#include "cuda/route.cuh"
#include "kernels/triangular.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const TriangularSolveProblem& problem) {
  route<TriangularSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
