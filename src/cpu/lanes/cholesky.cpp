#include "kernels/cholesky.h"

#include "cpu/lanes/driver.h"
#include "cpu/lanes/packed_cholesky.h"

namespace matstack::detail::cpu {

template <>
Plan<CholeskyProblem> plan<kThisSet>(const CholeskyProblem& problem, DType dtype) {
  if (problem.a.rows > kMostUnrolledSize) return plan_packs<AnyCholeskyKernel>(problem, dtype);
  return plan_unrolled<PackedCholeskyKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu

MATSTACK_PLAN_TILE_KERNEL(CholeskySolveProblem)
