#include "kernels/registers/qr.h"

#include "cuda/registers.cuh"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const QrProblem& problem) {
  if (try_registers<Family::qr, RegisterQrKernel>(launch, problem)) return;
  route_tile_kernel(launch, problem, suits_warps(Family::qr, launch, problem.a, problem.q));
}

}  // namespace matstack::detail::cuda

MATSTACK_ROUTE_TILE_KERNEL(QrSolveProblem)
