// Chooses the tile kernel of a step in a generated kernel, and measures its scratch.
#include <algorithm>

#include "core/dtype.h"
#include "core/visit.h"
#include "fusion/kernel_writer.h"
#include "fusion/problems.h"
#include "kernels/unrolled_lu.h"

namespace matstack::detail::fusion {
namespace {

template <class Kernel>
StepKernel measure(const typename Kernel::Problem& problem, const char* type, const char* header,
                   bool unrolled) {
  Arena arena;
  const Kernel measured(problem, arena);
  return {type, header, arena.bytes_used(), unrolled};
}

// The source names the very type that is measured here.
#define MATSTACK_KERNEL(header, unrolled, ...) \
  measure<__VA_ARGS__>(problem, #__VA_ARGS__, "kernels/" #header ".h", unrolled)

/// For any size and any team. Substitution unrolls by itself if it is `light`.
template <class T, class Problem>
StepKernel general_kernel(const Problem& problem, bool light) {
  if constexpr (kIsSame<Problem, SolveProblem>) {
    return problem.b.present() ? MATSTACK_KERNEL(lu, false, SolveKernel<T>)
                               : MATSTACK_KERNEL(lu, false, InverseKernel<T>);
  } else if constexpr (kIsSame<Problem, LuFactorProblem>) {
    return MATSTACK_KERNEL(lu, false, LuFactorKernel<T>);
  } else if constexpr (kIsSame<Problem, LuSolveProblem>) {
    return MATSTACK_KERNEL(lu, false, LuSolveKernel<T>);
  } else if constexpr (kIsSame<Problem, TriangularSolveProblem>) {
    return MATSTACK_KERNEL(triangular, light, TriangularSolveKernel<T>);
  } else if constexpr (kIsSame<Problem, CholeskyProblem>) {
    return MATSTACK_KERNEL(cholesky, false, CholeskyKernel<T>);
  } else if constexpr (kIsSame<Problem, CholeskySolveProblem>) {
    return MATSTACK_KERNEL(cholesky, light, CholeskySolveKernel<T>);
  } else if constexpr (kIsSame<Problem, QrProblem>) {
    return MATSTACK_KERNEL(qr, false, QrKernel<T>);
  } else if constexpr (kIsSame<Problem, QrSolveProblem>) {
    return MATSTACK_KERNEL(qr, false, QrSolveKernel<T>);
  } else if constexpr (kIsSame<Problem, SvdProblem>) {
    return MATSTACK_KERNEL(svd, false, SvdKernel<T>);
  } else if constexpr (kIsSame<Problem, SvdSolveProblem>) {
    return MATSTACK_KERNEL(rank, false, SvdSolveKernel<T>);
  } else if constexpr (kIsSame<Problem, RankProblem>) {
    return MATSTACK_KERNEL(rank, false, RankKernel<T>);
  } else if constexpr (kIsSame<Problem, PolarProblem>) {
    return MATSTACK_KERNEL(polar, false, PolarKernel<T>);
  } else if constexpr (kIsSame<Problem, EighProblem>) {
    return MATSTACK_KERNEL(eigh, false, EighKernel<T>);
  } else if constexpr (kIsSame<Problem, SchurProblem>) {
    return MATSTACK_KERNEL(schur, false, SchurKernel<T>);
  } else if constexpr (kIsSame<Problem, SchurFunctionProblem>) {
    return MATSTACK_KERNEL(schur, false, SchurFunctionKernel<T>);
  } else if constexpr (kIsSame<Problem, SylvesterProblem>) {
    return MATSTACK_KERNEL(schur, false, SylvesterKernel<T>);
  } else if constexpr (kIsSame<Problem, ExpmProblem>) {
    return MATSTACK_KERNEL(matrix_functions, false, ExpmKernel<T>);
  } else if constexpr (kIsSame<Problem, SpectralProblem>) {
    return MATSTACK_KERNEL(matrix_functions, false, SpectralKernel<T>);
  } else if constexpr (kIsSame<Problem, PivotedQrProblem>) {
    return MATSTACK_KERNEL(pivoted, false, PivotedQrKernel<T>);
  } else if constexpr (kIsSame<Problem, PivotedCholeskyProblem>) {
    return MATSTACK_KERNEL(pivoted, false, PivotedCholeskyKernel<T>);
  } else if constexpr (kIsSame<Problem, OblongLuProblem>) {
    return MATSTACK_KERNEL(pivoted, false, OblongLuKernel<T>);
  } else if constexpr (kIsSame<Problem, CholeskyUpdateProblem>) {
    return MATSTACK_KERNEL(cholesky_update, false, CholeskyUpdateKernel<T>);
  } else if constexpr (kIsSame<Problem, TridiagonalProblem>) {
    return MATSTACK_KERNEL(banded, false, TridiagonalKernel<T>);
  } else if constexpr (kIsSame<Problem, BandedProblem>) {
    return MATSTACK_KERNEL(banded, false, BandedKernel<T>);
  } else if constexpr (kIsSame<Problem, NormProblem>) {
    return MATSTACK_KERNEL(norm, false, NormKernel<T>);
  } else {
    return MATSTACK_KERNEL(eig, false, EigKernel<T>);
  }
}

/// For a square matrix of order N, and one thread.
template <class T, int N, class Problem>
StepKernel unrolled_kernel(const Problem& problem) {
  if constexpr (kIsSame<Problem, SolveProblem>) {
    return problem.b.present() ? MATSTACK_KERNEL(unrolled_lu, true, UnrolledSolveKernel<T, N>)
                               : MATSTACK_KERNEL(unrolled_lu, true, UnrolledInverseKernel<T, N>);
  } else if constexpr (kIsSame<Problem, LuFactorProblem>) {
    return MATSTACK_KERNEL(lu, true, FactorKernel<TileFactors<T, N>>);
  } else if constexpr (kIsSame<Problem, CholeskyProblem>) {
    return MATSTACK_KERNEL(cholesky, true, CholeskyKernel<T, N>);
  } else if constexpr (N >= kLeastUnrolledSize && kIsSame<Problem, QrProblem>) {
    return MATSTACK_KERNEL(qr, true, UnrolledQrKernel<T, N>);
  } else if constexpr (N >= kLeastUnrolledSize && kIsSame<Problem, SvdProblem>) {
    return MATSTACK_KERNEL(svd, true, UnrolledSvdKernel<T, N>);
  } else if constexpr (N >= kLeastUnrolledSize && kIsSame<Problem, PolarProblem>) {
    return MATSTACK_KERNEL(polar, true, UnrolledPolarKernel<T, N>);
  } else if constexpr (N >= kLeastUnrolledSize && kIsSame<Problem, EighProblem>) {
    if (!problem.b.present()) return MATSTACK_KERNEL(eigh, true, UnrolledEighKernel<T, N>);
  }
  return general_kernel<T>(problem, true);
}

#undef MATSTACK_KERNEL

}  // namespace

bool is_light(const Step& step) {
  constexpr int kMostSides = 8;
  const Field& a = step.fields[0];
  return std::max(a.rows, a.cols) <= kMostUnrolledSize &&
         std::ranges::all_of(step.fields, [](const Field& x) { return x.cols <= kMostSides; });
}

StepKernel kernel_for(const Step& step, DType precision) {
  const Field& a = step.fields[0];
  // Behind a quick form the kernel runs rarely, and loops compile sooner.
  const bool unrolls = is_light(step) && step.quick == Quick::none && a.rows == a.cols;
  const DType dtype = step.complex ? complex_dtype(precision) : precision;
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    return with_shapes(step, [&](const auto& problem) {
      if (!unrolls) return general_kernel<T>(problem, false);
      return with_unrolled_size(a.rows,
                                [&]<int N>(Width<N>) { return unrolled_kernel<T, N>(problem); });
    });
  });
}

}  // namespace matstack::detail::fusion
