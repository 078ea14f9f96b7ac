#include "cuda/streamed/solves.cuh"

#include <limits>

#include "cuda/block_driver.cuh"
#include "cuda/streamed/launchers.h"
#include "kernels/cholesky.h"
#include "kernels/triangular.h"

namespace matstack::detail::cuda {
namespace {

using Kind = StreamedSolve::Kind;

/// The blocks of one matrix are neighbours, so that all but the first find it in the cache.
template <class T>
__global__ void __launch_bounds__(kMostSubstitutionThreads, sizeof(T) == 4 ? 2 : 1)
    solve_sides(const __grid_constant__ StreamedSolve problem, const __grid_constant__ Grid grid) {
  extern __shared__ __align__(16) char shared_memory[];
  Arena arena(shared_memory);
  const auto sides = static_cast<unsigned>(problem.b.cols);
  StreamedSolveKernel<T>(problem, arena)
      .run(BlockTeam(grid, blockIdx.x / sides), problem, static_cast<int>(blockIdx.x % sides));
}

bool stream_solve(const Launch& launch, const StreamedSolve& problem) {
  const int threads = streaming_threads(launch, problem.factors, problem.b);
  const std::int64_t blocks = launch.grid.count * problem.b.cols;
  if (threads == 0 || blocks > std::numeric_limits<int>::max()) return false;
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    Arena arena;
    const StreamedSolveKernel<T> measured(problem, arena);
    if (arena.bytes_used() > kDefaultSharedBytes - kStaticSharedBytes) return false;
    solve_sides<T><<<static_cast<unsigned>(blocks), threads, arena.bytes_used(),
                     stream_of(launch.execution)>>>(problem, launch.grid);
    check(cudaGetLastError(), "launching a kernel");
    return true;
  });
}

}  // namespace

template <>
bool try_streamed(const Launch& launch, const TriangularSolveProblem& problem) {
  return stream_solve(launch, {.kind = problem.upper ? Kind::upper : Kind::lower,
                               .unit_diagonal = problem.unit_diagonal,
                               .factors = problem.a,
                               .b = problem.b,
                               .x = problem.x,
                               .status = problem.status});
}

template <>
bool try_streamed(const Launch& launch, const CholeskySolveProblem& problem) {
  return problem.factored && stream_solve(launch, {.kind = Kind::cholesky,
                                                   .factors = problem.a,
                                                   .b = problem.b,
                                                   .x = problem.x,
                                                   .status = problem.status});
}

template <>
bool try_streamed(const Launch& launch, const LuSolveProblem& problem) {
  return stream_solve(launch, {.kind = problem.adjoint ? Kind::lu_adjoint : Kind::lu,
                               .factors = problem.lu,
                               .pivots = problem.pivots,
                               .row_exponents = problem.row_exponents,
                               .b = problem.b,
                               .x = problem.x,
                               .status = problem.status});
}

}  // namespace matstack::detail::cuda
