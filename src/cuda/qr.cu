#include "cuda/route.cuh"
#include "kernels/qr.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const QrProblem& problem) {
  route<QrKernel>(launch, problem, suits_warps(Family::qr, launch, problem.a, problem.q));
}

template <>
void run(const Launch& launch, const QrSolveProblem& problem) {
  route<QrSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
