#include "cuda/route.cuh"
#include "kernels/triangular.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const TriangularSolveProblem& problem) {
  route_to_teams<TriangularSolveKernel>(launch, problem, problem.a.rows);
}

}  // namespace matstack::detail::cuda
