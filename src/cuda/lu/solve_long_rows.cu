// A little above 32×32, a warp that holds two rows in each lane still beats a block.
#include "cuda/lu/route.cuh"

namespace matstack::detail::cuda {
namespace {

template <class T, template <class, int> class Kernel, int N = kWarpSize + 8>
bool launch_rows(const Launch& launch, const SolveProblem& problem) {
  if constexpr (N <= longest_register_row(sizeof(T))) {
    if (problem.a.rows > N) return launch_rows<T, Kernel, N + 8>(launch, problem);
    return launch_teams<T, Kernel<T, N>, kWarpSize>(launch, problem);
  }
  return false;
}

}  // namespace

bool solve_in_long_rows(const Launch& launch, const SolveProblem& problem) {
  const Family family = problem.b.present() ? Family::lu : Family::inverse;
  if (problem.a.rows <= kSmallSize || !suits_warps(family, launch, problem.a, {})) return false;
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    if (!problem.b.present()) return launch_rows<T, RegisterInverseKernel>(launch, problem);
    return problem.b.cols == 1 && launch_rows<T, RegisterVectorSolveKernel>(launch, problem);
  });
}

}  // namespace matstack::detail::cuda
