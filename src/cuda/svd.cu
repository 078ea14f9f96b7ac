#include "kernels/svd.h"

#include "cuda/route.cuh"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const SvdProblem& problem) {
  route_to_teams<SvdKernel, Overflow::allowed>(launch, problem, problem.a.rows);
}

}  // namespace matstack::detail::cuda
