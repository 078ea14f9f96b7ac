#include "kernels/eigh.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<EighProblem> plan<kThisSet>(const EighProblem& problem, DType dtype) {
  return plan_packs<EighKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
