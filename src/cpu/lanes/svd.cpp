#include "kernels/svd.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<SvdProblem> plan<kThisSet>(const SvdProblem& problem, DType dtype) {
  return plan_packs<SvdKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
