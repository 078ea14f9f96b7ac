#include "cuda/route.cuh"
#include "kernels/rank.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const SvdSolveProblem& problem) {
  route_to_warps<SvdSolveKernel>(launch, problem);
}

template <>
void run(const Launch& launch, const RankProblem& problem) {
  route_to_warps<RankKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
