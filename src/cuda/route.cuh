// Chooses between warps, blocks and the vendor's routines.
#pragma once

#include "core/visit.h"
#include "cuda/backend.h"
#include "cuda/blocked/launchers.h"
#include "cuda/routing.h"
#include "cuda/vendor_route.h"
#include "cuda/warp_driver.cuh"
#include "kernels/traits.h"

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
  return false;
}

template <class Problem, class InWarps>
void route(const Launch& launch, const Problem& problem, const InWarps& in_warps,
           bool nearly_small = false) {
  if (!try_own_kernels(launch, problem, in_warps, nearly_small)) run_on_vendor(launch, problem);
}

/// For a problem whose one kernel serves all the small sizes.
template <class Problem>
void route_tile_kernel(const Launch& launch, const Problem& problem, bool nearly_small = false) {
  const auto in_warps = [&]<class T>(std::type_identity<T>) {
    return launch_teams<T, KernelOf<Problem, T>>(launch, problem);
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
