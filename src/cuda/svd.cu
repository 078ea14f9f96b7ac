#include "kernels/registers/svd.h"

#include "cuda/own_svd.h"
#include "cuda/registers.cuh"

namespace matstack::detail::cuda {

bool try_own_svd(const Launch& launch, const SvdProblem& problem) {
  if (suits_cyclic(Family::svd, launch, problem.a) && run_blocked(launch, problem)) return true;
  if (try_registers<Family::svd, RegisterSvdKernel>(launch, problem)) return true;
  return try_own_kernels(launch, problem, [&]<class T>(std::type_identity<T>) {
    return launch_tile_kernel<T>(launch, problem);
  });
}

template <>
void run(const Launch& launch, const SvdProblem& problem) {
  if (!try_own_svd(launch, problem)) run_on_vendor(launch, problem);
}

}  // namespace matstack::detail::cuda
