#include "kernels/polar.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<PolarProblem> plan<kThisSet>(const PolarProblem& problem, DType dtype) {
  return plan_packs<PolarKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
