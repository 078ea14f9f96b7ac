// Chooses between warps, blocks and the vendor's routines.
#pragma once

#include "core/visit.h"
#include "cuda/backend.h"
#include "cuda/block_driver.cuh"
#include "cuda/warp_driver.cuh"
#include "kernels/footprint.h"

namespace matstack::detail::cuda {

/// Both launchers take a std::type_identity of the element type. `in_blocks` returns whether the
/// problem fitted.
template <class Problem, class InWarps, class InBlocks>
void route(const Launch& launch, const Problem& problem, const InWarps& in_warps,
           const InBlocks& in_blocks) {
  if (footprint(problem).small) return visit_floating(launch.dtype, in_warps);
  if (suits_blocks(problem, launch.grid.count) && visit_floating(launch.dtype, in_blocks)) return;
  run_large(launch, problem);
}

/// For a family with no kernel for blocks.
inline constexpr auto kNoBlocks = [](auto /*type*/) { return false; };

/// For a problem whose one kernel serves warps alone.
template <template <class> class Kernel, class Problem>
void route_to_warps(const Launch& launch, const Problem& problem) {
  const auto in_warps = [&]<class T>(std::type_identity<T>) {
    launch_teams<T, Kernel<T>>(launch, problem);
  };
  route(launch, problem, in_warps, kNoBlocks);
}

/// For a problem whose one kernel serves warps, and blocks of about `threads` threads.
template <template <class> class Kernel, Overflow Spill = Overflow::never, class Problem>
void route_to_teams(const Launch& launch, const Problem& problem, std::int64_t threads) {
  route(
      launch, problem,
      [&]<class T>(std::type_identity<T>) { launch_teams<T, Kernel<T>>(launch, problem); },
      [&]<class T>(std::type_identity<T>) {
        return launch_blocks<Kernel<T>, Spill>(
            launch, problem, threads, Spill == Overflow::never ? kLeastResidentMatrices : 1);
      });
}

}  // namespace matstack::detail::cuda
