#include "kernels/eig.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<EigProblem> plan<kThisSet>(const EigProblem& problem, DType dtype) {
  return plan_packs<EigKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
