#include "cuda/route.cuh"
#include "kernels/eigh.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const EighProblem& problem) {
  route<EighKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
