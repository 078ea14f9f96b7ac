#include "kernels/svd.h"

#include "cuda/route.cuh"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const SvdProblem& problem) {
  route<SvdKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
