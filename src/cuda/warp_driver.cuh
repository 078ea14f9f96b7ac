// Runs a kernel with part of a warp for each matrix.
#pragma once

#include <algorithm>
#include <bit>

#include "cuda/check.h"
#include "cuda/limits.h"
#include "cuda/tuning.h"
#include "cuda/warp_team.cuh"
#include "kernels/contracts.h"
#include "kernels/traits.h"

namespace matstack::detail::cuda {

/// False too for a step of a blocked kernel, whose problem has no Traits.
template <class Problem>
concept PrefersSmallTeams = Traits<Problem>::kRoutes.small_teams;

template <class T, class Kernel, int TeamSize>
__global__ void __launch_bounds__(kWarpSize* kMostWarpsPerBlock, least_resident_blocks<T, Kernel>())
    run_teams(const __grid_constant__ typename Kernel::Problem problem,
              const __grid_constant__ Grid grid, TeamLayout layout) {
  static_assert(KernelTeam<WarpTeam<TeamSize>, T> && TileKernel<Kernel, WarpTeam<TeamSize>>);
  extern __shared__ __align__(16) char shared_memory[];
  const WarpTeam<TeamSize> team(grid, layout);
  if (!team.has_work()) return;
  Arena arena(shared_memory + team.memory_offset());
  Kernel(problem, arena).run(team, problem);
}

/// Teams that are an odd multiple of their size apart fall on different banks.
inline TeamLayout lay_out_teams(int team_size, int bytes, int element_bytes, int alignment) {
  const int unit = std::max(team_size * element_bytes, alignment);
  const int units = (bytes + unit - 1) / unit;
  return {team_size, (team_size == kWarpSize ? units : units | 1) * unit};
}

/// The smallest team from `least_size` that leaves room for enough warps, and that gives the device
/// enough of them.
template <class Kernel>
int team_size_for(const Launch& launch, const typename Kernel::Problem& problem, int least_size) {
  Arena arena;
  const Kernel measured(problem, arena);
  const WarpTuning& tuning = tuning_of(launch.execution.device).warps;
  const int budget = PrefersSmallTeams<typename Kernel::Problem>
                         ? tuning.shared_bytes_for_small_teams
                         : tuning.shared_bytes;
  const int roomy = (kWarpSize * arena.bytes_used() - 1) / budget + 1;
  const std::int64_t busy_threads =
      limits_of(launch.execution.device).multiprocessors * tuning.least_busy_warps * kWarpSize;
  const auto busy =
      static_cast<int>(roomy < tuning.least_growing_team ? 0 : busy_threads / launch.grid.count);
  const auto wanted = static_cast<unsigned>(std::max({least_size, roomy, busy}));
  return std::min(static_cast<int>(std::bit_ceil(wanted)), kWarpSize);
}

/// Runs `Kernel`, whose elements are T, or returns false if its tiles do not fit on chip.
template <class T, class Kernel, int TeamSize = 0>
bool launch_teams(const Launch& launch, const typename Kernel::Problem& problem,
                  int least_size = 1) {
  Arena arena;
  const Kernel measured(problem, arena);
  const int bytes = arena.bytes_used();
  const int size = TeamSize > 0 ? TeamSize : team_size_for<Kernel>(launch, problem, least_size);
  const TeamLayout layout = lay_out_teams(size, bytes, sizeof(T), arena.alignment());

  const int teams_per_warp = kWarpSize / size;
  const int warp_bytes = teams_per_warp * layout.pitch;
  const int block_bytes = tuning_of(launch.execution.device).warps.shared_bytes_per_block;
  const int warps = std::clamp(block_bytes / warp_bytes, 1, kMostWarpsPerBlock);
  const auto kernel = run_teams<T, Kernel, TeamSize>;
  if (warp_bytes > kDefaultSharedBytes) {
    const int most = limits_of(launch.execution.device).shared_bytes_per_block;
    if (warp_bytes > most) return false;
    allow_shared_bytes(reinterpret_cast<const void*>(kernel), most);
  }
  const auto blocks = static_cast<unsigned>((launch.grid.count - 1) / (warps * teams_per_warp) + 1);
  kernel<<<blocks, warps * kWarpSize, warps * warp_bytes, stream_of(launch.execution)>>>(
      problem, launch.grid, layout);
  check(cudaGetLastError(), "launching a kernel");
  return true;
}

}  // namespace matstack::detail::cuda
