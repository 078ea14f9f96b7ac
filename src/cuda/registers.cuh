// Launches the kernels of kernels/registers/, which are compiled for a few greatest orders.
#pragma once

#include <algorithm>

#include "cuda/route.cuh"

namespace matstack::detail::cuda {

template <class T, Family Which, template <class, int, int> class Kernel, int N, class Problem>
bool launch_least_order(const Launch& launch, const Problem& problem, std::int64_t side) {
  if constexpr (N <= largest_in_registers<T>(Which)) {
    if (side > N)
      return launch_least_order<T, Which, Kernel, next_register_order(N)>(launch, problem, side);
    constexpr int kSize = register_team_size<T>(Which, N);
    return side >= least_in_registers<T>(N) &&
           launch_teams<T, Kernel<T, N, kSize>, kSize>(launch, problem);
  }
  return false;
}

/// False, with nothing launched, for a problem that is too large, too thin or unrolled.
template <Family Which, template <class, int, int> class Kernel, class Problem>
bool try_registers(const Launch& launch, const Problem& problem) {
  const std::int64_t shorter = std::min(problem.a.rows, problem.a.cols);
  const std::int64_t longer = std::max(problem.a.rows, problem.a.cols);
  // Most of a thin matrix's team would have no column, and most of a flat one's steps no rows.
  if (shorter == 1 || (longer > 8 && 3 * shorter < longer)) return false;
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    constexpr int kUnrolled = largest_unrolled<T>(Traits<Problem>::kRoutes.rotated_sides);
    // Only an oblong matrix could need an order that is unrolled too.
    constexpr int kFirst = Which == Family::eigh && kUnrolled >= 8 ? next_register_order(8) : 8;
    return !is_unrolled(problem, kUnrolled) &&
           launch_least_order<T, Which, Kernel, kFirst>(launch, problem, longer);
  });
}

}  // namespace matstack::detail::cuda
