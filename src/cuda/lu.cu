#include "cuda/driver.cuh"
#include "cuda/register_lu.cuh"

namespace matstack::detail::cuda {
namespace {

/// Up to here a thread takes a whole matrix.
constexpr int kMostThreadSize = 4;

/// Calls `launcher(Width<n>)` for an n of at most kMostThreadSize.
template <int Size = 1, class Launcher>
void with_thread_size(std::int64_t n, const Launcher& launcher) {
  if (n == Size) return launcher(Width<Size>{});
  if constexpr (Size < kMostThreadSize) with_thread_size<Size + 1>(n, launcher);
}

template <class T>
void solve(const Launch& launch, const SolveProblem& problem) {
  const std::int64_t n = problem.a.rows;
  const bool vector = problem.b.cols == 1;
  if (n > kMostThreadSize) {
    with_register_count(n, [&]<int N>(Width<N>) {
      if (vector) return launch_teams<T, RegisterVectorSolveKernel<T, N>, N>(launch, problem);
      launch_teams<T, RegisterSolveKernel<T, N>, N>(launch, problem);
    });
  } else if (problem.b.cols > 1) {
    launch_teams<T, SolveKernel<T>>(launch, problem);
  } else {
    with_thread_size(n, [&]<int N>(Width<N>) {
      if (vector) return launch_teams<T, SolveKernel<T, N, 1>, 1>(launch, problem);
      launch_teams<T, InverseKernel<T, N>, 1>(launch, problem);
    });
  }
}

template <class T>
void factor(const Launch& launch, const LuFactorProblem& problem) {
  const std::int64_t n = problem.a.rows;
  if (n > kMostThreadSize) {
    with_register_count(n, [&]<int N>(Width<N>) {
      launch_teams<T, RegisterLuFactorKernel<T, N>, N>(launch, problem);
    });
  } else {
    with_thread_size(
        n, [&]<int N>(Width<N>) { launch_teams<T, LuFactorKernel<T, N>, 1>(launch, problem); });
  }
}

}  // namespace

template <>
void run(const Launch& launch, const SolveProblem& problem) {
  route(launch, problem, [&]<class T>(std::type_identity<T>) { solve<T>(launch, problem); });
}

template <>
void run(const Launch& launch, const LuFactorProblem& problem) {
  route(launch, problem, [&]<class T>(std::type_identity<T>) { factor<T>(launch, problem); });
}

template <>
void run(const Launch& launch, const LuSolveProblem& problem) {
  route<LuSolveKernel>(launch, problem);
}

}  // namespace matstack::detail::cuda
