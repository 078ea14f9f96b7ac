#include "cuda/route.cuh"
#include "kernels/qr.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const QrProblem& problem) {
  route_to_teams<QrKernel, Overflow::allowed>(launch, problem,
                                              std::max(problem.a.cols, problem.q.cols));
}

template <>
void run(const Launch& launch, const QrSolveProblem& problem) {
  route_to_warps<QrSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
