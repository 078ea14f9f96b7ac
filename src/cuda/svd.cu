#include "kernels/svd.h"

#include "cuda/own_svd.h"
#include "cuda/route.cuh"

namespace matstack::detail::cuda {

bool try_own_svd(const Launch& launch, const SvdProblem& problem) {
  return try_own_kernels(launch, problem, [&]<class T>(std::type_identity<T>) {
    return launch_teams<T, SvdKernel<T>>(launch, problem);
  });
}

template <>
void run(const Launch& launch, const SvdProblem& problem) {
  if (!try_own_svd(launch, problem)) run_on_vendor(launch, problem);
}

}  // namespace matstack::detail::cuda
