#include "kernels/triangular.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<TriangularSolveProblem> plan<kThisSet>(const TriangularSolveProblem& problem, DType dtype) {
  return plan_packs<TriangularSolveKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
