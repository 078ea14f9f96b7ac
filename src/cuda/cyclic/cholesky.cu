#include "cuda/cyclic/cholesky.cuh"

#include "cuda/cyclic/driver.cuh"
#include "cuda/cyclic/launchers.h"

namespace matstack::detail::cuda {

template <>
bool try_cyclic(const Launch& launch, const CholeskyProblem& problem) {
  return suits_cyclic(Family::cholesky, launch, problem.a) &&
         run_in_registers<CyclicCholeskyKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
