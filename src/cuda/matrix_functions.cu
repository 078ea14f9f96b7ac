#include "kernels/matrix_functions.h"

#include "cuda/route.cuh"

MATSTACK_ROUTE_TILE_KERNEL(SpectralProblem)

namespace matstack::detail::cuda {

// The products are most of the work, so blocks take over before a matrix stops being small.
template <>
void run(const Launch& launch, const ExpmProblem& problem) {
  const Footprint size = footprint(problem);
  const bool suits_warps =
      size.order <=
      tuning_of(launch.execution.device).tile_blocks.largest_expm_in_warps.of(launch.dtype);
  const bool launched = visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return (suits_warps && launch_tile_kernel<T>(launch, problem)) ||
           launch_tiles_in_blocks<T, ExpmKernel<T, /*WideRows=*/true>>(launch, problem);
  });
  if (!launched) run_on_vendor(launch, problem);
}

}  // namespace matstack::detail::cuda
