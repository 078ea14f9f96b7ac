#include "cuda/route.cuh"
#include "kernels/eig.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const EigProblem& problem) {
  route<EigKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
