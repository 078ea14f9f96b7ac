// Runs a kernel with a block for each matrix.
#pragma once

#include <algorithm>

#include "core/visit.h"
#include "cuda/block_team.cuh"
#include "cuda/check.h"
#include "cuda/limits.h"
#include "cuda/routing.h"
#include "cuda/tuning.h"
#include "kernels/arena.h"

namespace matstack::detail::cuda {

/// Set aside in each block for BlockTeam's reductions, the driver and the alignment of tiles.
inline constexpr int kStaticSharedBytes = 1536;
/// Blocks loop over the batch, so a longer one needs no more.
inline constexpr int kMostBlocks = 1 << 20;

/// Whether tiles that do not fit on chip may live in device memory.
enum class Overflow { never, allowed };

/// Consecutive matrices of a launch.
struct BatchRange {
  std::int64_t first;
  std::int64_t count;
};

struct BlockLayout {
  /// Tiles that would end beyond this many bytes of shared memory go to `overflow`.
  int capacity = 0;
  char* overflow = nullptr;
  /// Bytes from one block's overflow to the next's.
  std::int64_t overflow_pitch = 0;
};

template <class T, class Kernel, Overflow Spill>
__global__ void __launch_bounds__(kMostBlockThreads<T>, kResidentThreads<T> / kMostBlockThreads<T>)
    run_blocks(const __grid_constant__ typename Kernel::Problem problem,
               const __grid_constant__ Grid grid, BatchRange range, BlockLayout layout) {
  extern __shared__ __align__(16) char shared_memory[];
  char* const overflow = layout.overflow + std::int64_t{blockIdx.x} * layout.overflow_pitch;
  Arena arena = Spill == Overflow::never ? Arena(shared_memory)
                                         : Arena(shared_memory, layout.capacity, overflow);
  const Kernel kernel(problem, arena);
  for (std::int64_t matrix = blockIdx.x; matrix < range.count; matrix += gridDim.x) {
    kernel.run(BlockTeam(grid, range.first + matrix), problem);
    __syncthreads();
  }
}

/// False, with nothing launched, if the plan is against it or the kernel does not fit on chip.
template <class T, class Kernel, Overflow Spill = Overflow::allowed>
bool launch_blocks(const Launch& launch, const typename Kernel::Problem& problem,
                   const BlockPlan& plan, BatchRange range) {
  if (!plan.suits || plan.least_threads > kMostBlockThreads<T>) return false;
  const DeviceLimits limits = limits_of(launch.execution.device);
  const int available = limits.shared_bytes_per_block - kStaticSharedBytes;
  const auto measure = [&](int capacity) {
    Arena arena(nullptr, capacity, nullptr);
    const Kernel measured(problem, arena);
    return arena;
  };
  const int per_multiprocessor = static_cast<int>(
      std::min<std::int64_t>((range.count - 1) / limits.multiprocessors + 1, kResidentThreads<T>));
  BlockLayout layout;
  if (Spill == Overflow::allowed) {
    // Everything but the tiles stays on chip, so its room is set aside first.
    const int share =
        available / std::min(plan.least_resident, per_multiprocessor) - kStaticSharedBytes;
    layout.capacity = std::max(1, share - measure(1).bytes_used());
  }
  const Arena arena = measure(layout.capacity);
  if (arena.bytes_used() > available) return false;

  const int least_warps = (plan.least_threads - 1) / kWarpSize + 1;
  const int most_warps =
      std::max(least_warps, std::min(plan.most_threads, kMostBlockThreads<T>) / kWarpSize);
  constexpr int kResidentWarps = kResidentThreads<T> / kWarpSize;
  int resident =
      std::min({limits.shared_bytes_per_block / (arena.bytes_used() + kStaticSharedBytes),
                kResidentWarps / least_warps, per_multiprocessor});
  layout.overflow_pitch = arena.overflow_used();
  const BlockTuning& tuning = tuning_of(launch.execution.device).blocks;
  const int per_block = std::clamp(per_multiprocessor / resident / tuning.least_waves, 1,
                                   tuning.most_matrices_per_block);
  std::int64_t blocks = std::min<std::int64_t>((range.count - 1) / per_block + 1, kMostBlocks);
  if (layout.overflow_pitch > 0) {
    resident = std::min(resident, plan.most_overflowing);
    const auto affordable = std::max<std::int64_t>(1, kMostOverflowBytes / layout.overflow_pitch);
    blocks = std::min<std::int64_t>({blocks, resident * limits.multiprocessors, affordable});
  }
  const Buffer overflow(static_cast<std::size_t>(blocks * layout.overflow_pitch), launch.execution);
  layout.overflow = static_cast<char*>(overflow.data());

  // Where few blocks share a multiprocessor, each takes more of its threads.
  const int warps = std::clamp(kResidentWarps / resident, least_warps, most_warps);
  const auto kernel = run_blocks<T, Kernel, Spill>;
  allow_shared_bytes(reinterpret_cast<const void*>(kernel), available);
  kernel<<<static_cast<unsigned>(blocks), warps * kWarpSize, arena.bytes_used(),
           stream_of(launch.execution)>>>(problem, launch.grid, range, layout);
  check(cudaGetLastError(), "launching a kernel");
  return true;
}

template <template <class> class Kernel, Overflow Spill = Overflow::allowed, class Problem>
bool run_in_blocks(const Launch& launch, const Problem& problem, const BlockPlan& plan) {
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return launch_blocks<T, Kernel<T>, Spill>(launch, problem, plan, {0, launch.grid.count});
  });
}

}  // namespace matstack::detail::cuda
