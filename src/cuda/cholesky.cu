#include "cuda/route.cuh"
#include "kernels/cholesky.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const CholeskyProblem& problem) {
  route<CholeskyKernel>(launch, problem);
}

template <>
void run(const Launch& launch, const CholeskySolveProblem& problem) {
  route<CholeskySolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
