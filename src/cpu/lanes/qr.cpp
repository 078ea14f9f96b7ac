#include "kernels/qr.h"

#include "cpu/lanes/driver.h"

namespace matstack::detail::cpu {

template <>
Plan<QrProblem> plan<kThisSet>(const QrProblem& problem, DType dtype) {
  return plan_packs<QrKernel>(problem, dtype);
}

template <>
Plan<QrSolveProblem> plan<kThisSet>(const QrSolveProblem& problem, DType dtype) {
  return plan_packs<QrSolveKernel>(problem, dtype);
}

}  // namespace matstack::detail::cpu
