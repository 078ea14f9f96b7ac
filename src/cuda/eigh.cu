#include "cuda/route.cuh"
#include "kernels/eigh.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const EighProblem& problem) {
  route_to_teams<EighKernel>(launch, problem, problem.a.rows);
}

}  // namespace matstack::detail::cuda
