#include "cuda/cyclic/least_squares.cuh"

#include "cuda/cyclic/driver.cuh"
#include "cuda/cyclic/launchers.h"

namespace matstack::detail::cuda {
namespace {

/// `Careful` is the tile kernel for `problem`, and `quick` is the same problem.
template <template <class> class Careful, class Problem>
bool solve_in_two_launches(const Launch& launch, const Problem& problem, QuickLeastSquares quick) {
  if (!suits_cyclic_least_squares(launch, problem.a, problem.b)) return false;
  const Buffer doubtful(static_cast<std::size_t>(launch.grid.count), launch.execution);
  quick.doubtful = static_cast<bool*>(doubtful.data());
  const BatchRange all{0, launch.grid.count};
  const BlockPlan plan{.suits = true,
                       .least_threads = kWarpSize,
                       .most_threads = 2 * extent(problem.a.cols + kWarpSize),
                       .least_resident = 1,
                       .most_overflowing = 1};
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return launch_cyclic<CyclicLeastSquaresKernel<T>>(launch, quick, all) &&
           launch_blocks<T, SecondOpinion<Careful<T>>>(launch, {problem, quick.doubtful}, plan,
                                                       all);
  });
}

}  // namespace

template <>
bool try_cyclic(const Launch& launch, const SvdSolveProblem& problem) {
  return solve_in_two_launches<SvdSolveKernel>(launch, problem, {.given = problem});
}

template <>
bool try_cyclic(const Launch& launch, const QrSolveProblem& problem) {
  const SvdSolveProblem same{problem.a, problem.b, problem.x, problem.rank, problem.status, {}};
  return solve_in_two_launches<QrSolveKernel>(launch, problem, {.given = same, .full_rank = true});
}

}  // namespace matstack::detail::cuda
