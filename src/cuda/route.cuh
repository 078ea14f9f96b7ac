// Chooses between warps, blocks and the vendor's routines.
#pragma once

#include "core/visit.h"
#include "cuda/backend.h"
#include "cuda/blocked/launchers.h"
#include "cuda/routing.h"
#include "cuda/tile_blocks.cuh"
#include "cuda/vendor_route.h"
#include "cuda/warp_driver.cuh"
#include "kernels/unrolled_size.h"

namespace matstack::detail::cuda {

/// False, with nothing launched, if none of our kernels takes the problem. `in_warps` takes a
/// std::type_identity of the element type, and returns whether the problem fitted. With
/// `nearly_small`, it is tried on a problem that is not small.
template <class Problem, class InWarps>
bool try_own_kernels(const Launch& launch, const Problem& problem, const InWarps& in_warps,
                     bool nearly_small = false) {
  const bool small = footprint(problem).small;
  if ((small || nearly_small) && visit_floating(launch.dtype, in_warps)) return true;
  if constexpr (Traits<Problem>::kRoutes.blocks) {
    if (!small) return run_blocked(launch, problem);
  }
  if constexpr (Traits<Problem>::kRoutes.tiles_in_blocks != BlockWork::none) {
    return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
      return launch_tiles_in_blocks<T, KernelOf<Problem, T>>(launch, problem);
    });
  } else {
    return false;
  }
}

template <class Problem, class InWarps>
void route(const Launch& launch, const Problem& problem, const InWarps& in_warps,
           bool nearly_small = false) {
  if (!try_own_kernels(launch, problem, in_warps, nearly_small)) run_on_vendor(launch, problem);
}

/// Runs the kernel that the problem's Traits name, or returns false if it does not fit on chip.
template <class T, class Problem>
bool launch_tile_kernel(const Launch& launch, const Problem& problem) {
  if constexpr (Traits<Problem>::kRoutes.unrolled) {
    constexpr int kMost = largest_unrolled<T>(Traits<Problem>::kRoutes.rotated_sides);
    if (is_unrolled(problem, kMost)) {
      return with_unrolled_size<kLeastUnrolledSize, kMost>(problem.a.rows, [&]<int N>(Width<N>) {
        return launch_teams<T, typename Traits<Problem>::template Unrolled<T, N>, 1>(launch,
                                                                                     problem);
      });
    }
  }
  return launch_teams<T, KernelOf<Problem, T>>(launch, problem);
}

template <class Problem>
void route_tile_kernel(const Launch& launch, const Problem& problem, bool nearly_small = false) {
  const auto in_warps = [&]<class T>(std::type_identity<T>) {
    return launch_tile_kernel<T>(launch, problem);
  };
  route(launch, problem, in_warps, nearly_small);
}

}  // namespace matstack::detail::cuda

/// Gives a problem the kernel of its Traits. It goes outside any namespace.
#define MATSTACK_ROUTE_TILE_KERNEL(Problem)                \
  namespace matstack::detail::cuda {                       \
  template <>                                              \
  void run(const Launch& launch, const Problem& problem) { \
    route_tile_kernel(launch, problem);                    \
  }                                                        \
  }
