#include "cuda/route.cuh"
#include "kernels/rank.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const SvdSolveProblem& problem) {
  route<SvdSolveKernel>(launch, problem);
}

template <>
void run(const Launch& launch, const RankProblem& problem) {
  route<RankKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
