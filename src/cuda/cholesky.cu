#include "cuda/route.cuh"
#include "kernels/cholesky.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const CholeskyProblem& problem) {
  route_to_teams<CholeskyKernel>(launch, problem, problem.a.rows);
}

template <>
void run(const Launch& launch, const CholeskySolveProblem& problem) {
  route_to_teams<CholeskySolveKernel>(launch, problem, problem.a.rows);
}

}  // namespace matstack::detail::cuda
