#include "cuda/driver.cuh"
#include "cuda/register_lu.cuh"
#include "kernels/unrolled_lu.h"

namespace matstack::detail::cuda {
namespace {

template <template <class, int> class Kernel, class T, class Problem>
void launch_unrolled(const Launch& launch, const Problem& problem) {
  with_unrolled_size(problem.a.rows,
                     [&]<int N>(Width<N>) { launch_teams<T, Kernel<T, N>, 1>(launch, problem); });
}

template <template <class, int> class Kernel, class T, class Problem>
void launch_rows(const Launch& launch, const Problem& problem) {
  with_row_length(problem.a.rows, [&]<int N>(Width<N>) {
    launch_teams<T, Kernel<T, N>, RowLayout<T, N>::kTeamSize>(launch, problem);
  });
}

}  // namespace

template <>
void run(const Launch& launch, const SolveProblem& problem) {
  route(launch, problem, [&]<class T>(std::type_identity<T>) {
    if (problem.a.rows <= kMostUnrolledSize) {
      launch_unrolled<UnrolledSolveKernel, T>(launch, problem);
    } else if (!problem.b.present()) {
      launch_rows<RegisterInverseKernel, T>(launch, problem);
    } else if (problem.b.cols == 1) {
      launch_rows<RegisterVectorSolveKernel, T>(launch, problem);
    } else {
      launch_rows<RegisterSolveKernel, T>(launch, problem);
    }
  });
}

template <>
void run(const Launch& launch, const LuFactorProblem& problem) {
  route(launch, problem, [&]<class T>(std::type_identity<T>) {
    if (problem.a.rows <= kMostUnrolledSize) {
      launch_unrolled<UnrolledLuFactorKernel, T>(launch, problem);
    } else {
      launch_rows<RegisterLuFactorKernel, T>(launch, problem);
    }
  });
}

template <>
void run(const Launch& launch, const LuSolveProblem& problem) {
  route<LuSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
