#include "kernels/matmul.h"

#include "cpu/lanes/dot_matmul.h"
#include "cpu/lanes/driver.h"
#include "cpu/lanes/fixed_matmul.h"
#include "cpu/lanes/row_matmul.h"
#include "cpu/lanes/short_matmul.h"

namespace matstack::detail::cpu {
namespace {

/// From this depth, AVX-512 spreads out its prefetches, as a whole block's at once stall the
/// arithmetic. Shorter sums and narrower vectors lose as much to the extra loop as they gain.
constexpr int kSpreadDepth = 24;

/// A half tail pays because some processors run AVX-512 as two halves.
template <class T, bool Spread>
Plan<MatmulProblem> plan_avx512(const MatmulProblem& problem) {
  const std::int64_t left_over = problem.b.cols * static_cast<int>(sizeof(T)) % 64;
  if (left_over == 0 || left_over > 32) {
    return RowMatmul<T, 64, RowTuning{.spread_prefetches = Spread}>::plan(problem);
  }
  return RowMatmul<T, 64, RowTuning{.spread_prefetches = Spread, .half_tail = true}>::plan(problem);
}

/// The widest vectors that a row of the product fills, or else a matrix per lane.
template <class T, int Bytes = kVectorBytes>
Plan<MatmulProblem> plan_matmul(const MatmulProblem& problem) {
  if constexpr (Bytes < 16) {
    return plan_packs<T, MatmulKernel<Packed<T>>>(problem);
  } else {
    const bool fills = problem.b.cols * static_cast<int>(sizeof(T)) >= Bytes;
    if (!fills) return plan_matmul<T, Bytes / 2>(problem);
    if constexpr (Bytes == 64) {
      const bool spread = problem.a.cols >= kSpreadDepth;
      return spread ? plan_avx512<T, true>(problem) : plan_avx512<T, false>(problem);
    } else {
      return RowMatmul<T, Bytes>::plan(problem);
    }
  }
}

template <class T, int Depth = 1>
Plan<MatmulProblem> plan_any_shape(const MatmulProblem& problem) {
  if constexpr (Depth > kDeepestShortMatmul<T>) {
    return DotMatmul<T>::takes(problem) ? DotMatmul<T>::plan(problem) : plan_matmul<T>(problem);
  } else {
    const bool narrow = problem.b.cols == 1 || problem.b.cols * sizeof(T) < 16;
    if (narrow && problem.a.cols == Depth) return ShortMatmul<T, Depth>::plan();
    return plan_any_shape<T, Depth + 1>(problem);
  }
}

template <class T, int N = 2>
Plan<MatmulProblem> plan_fixed_first(const MatmulProblem& problem) {
  if constexpr (N > kLargestFixedMatmul) {
    return plan_any_shape<T>(problem);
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
