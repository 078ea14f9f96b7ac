#include "cuda/driver.cuh"
#include "kernels/qr.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const QrProblem& problem) {
  route<QrKernel>(launch, problem);
}

template <>
void run(const Launch& launch, const QrSolveProblem& problem) {
  route<QrSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
