// Runs a kernel whose block holds a matrix in registers.
#pragma once

#include <limits>

#include "cuda/block_driver.cuh"
#include "cuda/cyclic/shape.h"

namespace matstack::detail::cuda {

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kMostThreads, 1)
    run_cyclic(const __grid_constant__ typename Kernel::Problem problem,
               const __grid_constant__ Grid grid, std::int64_t first, CyclicShape shape) {
  extern __shared__ __align__(16) char shared_memory[];
  Arena arena(shared_memory);
  Kernel(problem, shape, arena).run(BlockTeam(grid, first + blockIdx.x), problem);
}

/// False, with nothing launched, if the matrix does not fit the registers or the shared memory.
template <class Kernel>
bool launch_cyclic(const Launch& launch, const typename Kernel::Problem& problem,
                   BatchRange range) {
  const CyclicShape shape = Kernel::shape_for(problem);
  if (shape.lanes == 0 || shape.threads() > Kernel::kMostThreads) return false;
  Arena arena;
  const Kernel measured(problem, shape, arena);
  const int available =
      limits_of(launch.execution.device).shared_bytes_per_block - kStaticSharedBytes;
  if (arena.bytes_used() > available || range.count > std::numeric_limits<int>::max()) return false;
  const auto kernel = run_cyclic<Kernel>;
  if (arena.bytes_used() > kDefaultSharedBytes - kStaticSharedBytes)
    allow_shared_bytes(reinterpret_cast<const void*>(kernel), available);
  kernel<<<static_cast<unsigned>(range.count), shape.threads(), arena.bytes_used(),
           stream_of(launch.execution)>>>(problem, launch.grid, range.first, shape);
  check(cudaGetLastError(), "launching a kernel");
  return true;
}

template <template <class> class Kernel, class Problem>
bool run_in_registers(const Launch& launch, const Problem& problem) {
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return launch_cyclic<Kernel<T>>(launch, problem, {0, launch.grid.count});
  });
}

}  // namespace matstack::detail::cuda
