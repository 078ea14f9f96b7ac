#include "kernels/lu.h"

#include "cpu/lanes/driver.h"
#include "kernels/unrolled_lu.h"

namespace matstack::detail::cpu {
namespace {

template <template <class, int> class Kernel, class Problem>
Plan<Problem> plan_unrolled(const Problem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    return with_unrolled_size(problem.a.rows, [&]<int N>(Width<N>) {
      return plan_packs<T, Kernel<Packed<T>, N>>(problem);
    });
  });
}

}  // namespace

template <>
Plan<SolveProblem> plan<kThisSet>(const SolveProblem& problem, DType dtype) {
  const bool unrolled = problem.a.rows <= kMostUnrolledSize;
  if (problem.b.present()) {
    return unrolled ? plan_unrolled<UnrolledSolveKernel>(problem, dtype)
                    : plan_packs<SolveKernel>(problem, dtype);
  }
  return unrolled ? plan_unrolled<UnrolledInverseKernel>(problem, dtype)
                  : plan_packs<InverseKernel>(problem, dtype);
}

template <>
Plan<LuFactorProblem> plan<kThisSet>(const LuFactorProblem& problem, DType dtype) {
  return plan_packs<LuFactorKernel>(problem, dtype);
}

template <>
Plan<LuSolveProblem> plan<kThisSet>(const LuSolveProblem& problem, DType dtype) {
  return plan_packs<LuSolveKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
