#include "cuda/cyclic/qr.cuh"

#include "cuda/cyclic/driver.cuh"
#include "cuda/cyclic/launchers.h"

namespace matstack::detail::cuda {

template <>
bool try_cyclic(const Launch& launch, const QrProblem& problem) {
  return suits_cyclic(Family::qr, launch, problem.a) &&
         run_in_registers<CyclicQrKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
