// QR differs from the generated sources only in staying in warps a little above the small sizes.
#include "cuda/route.cuh"
#include "kernels/qr.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const QrProblem& problem) {
  route_tile_kernel(launch, problem, suits_warps(Family::qr, launch, problem.a, problem.q));
}

}  // namespace matstack::detail::cuda

MATSTACK_ROUTE_TILE_KERNEL(QrSolveProblem)
