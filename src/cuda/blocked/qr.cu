#include "cuda/block_driver.cuh"
#include "cuda/blocked/householder.cuh"
#include "cuda/blocked/launchers.h"

namespace matstack::detail::cuda {

bool run_blocked(const Launch& launch, const QrProblem& problem) {
  return run_in_blocks<BlockedQrKernel>(launch, problem,
                                        plan_blocks(Family::qr, launch, problem.a, problem.q));
}

}  // namespace matstack::detail::cuda
