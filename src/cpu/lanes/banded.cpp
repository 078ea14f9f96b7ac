#include "kernels/banded.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

/// Each row waits for the quotient of the row before, so two packs go at once.
template <>
Plan<TridiagonalProblem> plan<kThisSet>(const TridiagonalProblem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    return plan_packs<Paired<T>, TridiagonalKernel<Paired<T>>>(problem);
  });
}

}  // namespace matstack::detail::cpu

MATSTACK_PLAN_TILE_KERNEL(BandedProblem)
