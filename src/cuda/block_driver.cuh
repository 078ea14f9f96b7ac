// Runs a kernel with a block for each matrix.
#pragma once

#include <algorithm>

#include "cuda/block_team.cuh"
#include "cuda/check.h"
#include "cuda/limits.h"
#include "cuda/tuning.h"

namespace matstack::detail::cuda {

/// Whether tiles that do not fit on chip may live in device memory.
enum class Overflow { never, allowed };

struct BlockLayout {
  int capacity = 0;
  char* overflow = nullptr;
  /// Bytes from one block's overflow to the next's.
  int overflow_pitch = 0;
};

template <class Kernel, Overflow Spill, int MostThreads>
__global__ void __launch_bounds__(MostThreads)
    run_blocks(const __grid_constant__ typename Kernel::Problem problem,
               const __grid_constant__ Grid grid, BlockLayout layout) {
  extern __shared__ __align__(16) char shared_memory[];
  char* const overflow = layout.overflow + std::int64_t{blockIdx.x} * layout.overflow_pitch;
  Arena arena = Spill == Overflow::never ? Arena(shared_memory)
                                         : Arena(shared_memory, layout.capacity, overflow);
  const Kernel kernel(problem, arena);
  for (std::int64_t matrix = blockIdx.x; matrix < grid.count; matrix += gridDim.x) {
    kernel.run(BlockTeam(grid, matrix), problem);
    __syncthreads();
  }
}

/// False, with nothing launched, unless a multiprocessor holds the tiles of `least_resident`
/// blocks.
template <class Kernel, Overflow Spill = Overflow::never, int MostThreads = kMostBlockThreads>
bool launch_blocks(const Launch& launch, const typename Kernel::Problem& problem,
                   std::int64_t threads, int least_resident = 1) {
  const DeviceLimits limits = limits_of(launch.execution.device);
  const int available = limits.shared_bytes_per_block - kStaticSharedBytes;
  const auto measure = [&](int capacity) {
    Arena arena(nullptr, capacity, nullptr);
    const Kernel measured(problem, arena);
    return arena;
  };
  BlockLayout layout;
  // The vectors always stay on chip, so their room is set aside first.
  if (Spill == Overflow::allowed)
    layout.capacity = std::max(1, available - measure(1).bytes_used());
  const Arena arena = measure(layout.capacity);
  if (arena.bytes_used() * least_resident > available) return false;

  layout.overflow_pitch = arena.overflow_used();
  std::int64_t blocks = std::min<std::int64_t>(launch.grid.count, kMostBlocks);
  if (layout.overflow_pitch > 0) {
    const int resident = std::min(available / arena.bytes_used(), kMostOverflowingBlocks);
    const int affordable = std::max(1, kMostOverflowBytes / layout.overflow_pitch);
    blocks = std::min<std::int64_t>({blocks, resident * limits.multiprocessors, affordable});
  }
  const Buffer overflow(static_cast<std::size_t>(blocks * layout.overflow_pitch), launch.execution);
  layout.overflow = static_cast<char*>(overflow.data());

  const auto kernel = run_blocks<Kernel, Spill, MostThreads>;
  allow_shared_bytes(reinterpret_cast<const void*>(kernel), available);
  const std::int64_t warps = (std::min<std::int64_t>(threads, MostThreads) - 1) / kWarpSize + 1;
  kernel<<<static_cast<unsigned>(blocks), static_cast<unsigned>(warps * kWarpSize),
           arena.bytes_used(), stream_of(launch.execution)>>>(problem, launch.grid, layout);
  check(cudaGetLastError(), "launching a kernel");
  return true;
}

}  // namespace matstack::detail::cuda
