#include "kernels/registers/qr.h"

#include "cuda/cyclic/launchers.h"
#include "cuda/registers.cuh"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const QrProblem& problem) {
  if (try_cyclic(launch, problem)) return;
  if (try_registers<Family::qr, RegisterQrKernel>(launch, problem)) return;
  route_tile_kernel(launch, problem, suits_warps(Family::qr, launch, problem.a, problem.q));
}

template <>
void run(const Launch& launch, const QrSolveProblem& problem) {
  if (!try_cyclic(launch, problem)) route_tile_kernel(launch, problem);
}

}  // namespace matstack::detail::cuda
