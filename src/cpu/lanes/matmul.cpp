#include "kernels/matmul.h"

#include "cpu/lanes/driver.h"
#include "cpu/lanes/fixed_matmul.h"
#include "cpu/lanes/row_matmul.h"

namespace matstack::detail::cpu {
namespace {

/// The widest vectors that a row of the product fills, or else a matrix per lane.
template <class T, int Bytes = kVectorBytes>
Plan<MatmulProblem> plan_matmul(const MatmulProblem& problem) {
  if constexpr (Bytes < 16) {
    return plan_packs<T, MatmulKernel<Packed<T>>>(problem);
  } else {
    const bool fills = problem.b.cols * static_cast<int>(sizeof(T)) >= Bytes;
    return fills ? RowMatmul<T, Bytes>::plan(problem) : plan_matmul<T, Bytes / 2>(problem);
  }
}

}  // namespace

template <>
Plan<MatmulProblem> plan<kThisSet>(const MatmulProblem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    if (FixedMatmul<T, 2>::takes(problem)) return FixedMatmul<T, 2>::plan();
    if (FixedMatmul<T, 3>::takes(problem)) return FixedMatmul<T, 3>::plan();
    if (FixedMatmul<T, 4>::takes(problem)) return FixedMatmul<T, 4>::plan();
    return plan_matmul<T>(problem);
  });
}

}  // namespace matstack::detail::cpu
