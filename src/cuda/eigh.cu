#include "kernels/registers/eigh.h"

#include "cuda/registers.cuh"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const EighProblem& problem) {
  const bool plain = Traits<EighProblem>::is_plain(problem);
  if (plain && suits_cyclic(Family::eigh, launch, problem.a) && run_blocked(launch, problem))
    return;
  if (plain && try_registers<Family::eigh, RegisterEighKernel>(launch, problem)) return;
  route_tile_kernel(launch, problem);
}

}  // namespace matstack::detail::cuda
