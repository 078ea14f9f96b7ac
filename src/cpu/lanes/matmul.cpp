#include "kernels/matmul.h"

#include "cpu/lanes/dot_matmul.h"
#include "cpu/lanes/driver.h"
#include "cpu/lanes/fixed_matmul.h"
#include "cpu/lanes/row_matmul.h"

namespace matstack::detail::cpu {
namespace {

/// From this depth, AVX-512 spreads out its prefetches, as a whole block's at once stall the
/// arithmetic. Shorter sums and narrower vectors lose as much to the extra loop as they gain.
constexpr int kSpreadDepth = 24;

/// The widest vectors that a row of the product fills, or else a matrix per lane.
template <class T, int Bytes = kVectorBytes>
Plan<MatmulProblem> plan_matmul(const MatmulProblem& problem) {
  if constexpr (Bytes < 16) {
    return plan_packs<T, MatmulKernel<Packed<T>>>(problem);
  } else {
    const bool fills = problem.b.cols * static_cast<int>(sizeof(T)) >= Bytes;
    if constexpr (Bytes == kCacheLine) {
      if (fills && problem.a.cols >= kSpreadDepth) return RowMatmul<T, Bytes, true>::plan(problem);
    }
    return fills ? RowMatmul<T, Bytes>::plan(problem) : plan_matmul<T, Bytes / 2>(problem);
  }
}

template <class T, int N = 2>
Plan<MatmulProblem> plan_fixed_first(const MatmulProblem& problem) {
  if constexpr (N > kLargestFixedMatmul) {
    return DotMatmul<T>::takes(problem) ? DotMatmul<T>::plan() : plan_matmul<T>(problem);
  } else {
    if (FixedMatmul<T, N, true>::takes(problem)) return FixedMatmul<T, N, true>::plan();
    if constexpr (N <= kLargestStridedMatmul) {
      if (FixedMatmul<T, N, false>::takes(problem)) return FixedMatmul<T, N, false>::plan();
    }
    return plan_fixed_first<T, N + 1>(problem);
  }
}

}  // namespace

template <>
Plan<MatmulProblem> plan<kThisSet>(const MatmulProblem& problem, DType dtype) {
  return visit_floating(
      dtype, [&]<class T>(std::type_identity<T>) { return plan_fixed_first<T>(problem); });
}

}  // namespace matstack::detail::cpu
