// Runs a blocked kernel with the width of panel that suits it.
#pragma once

#include "cuda/block_driver.cuh"
#include "cuda/blocked/panels.cuh"

namespace matstack::detail::cuda {

/// complex128 also has panels of half the width. They leave room for more small matrices at once,
/// and still fit beside the largest.
template <template <class, int> class Kernel, class Problem>
bool run_in_panels(const Launch& launch, const Problem& problem, const BlockPlan& plan) {
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    const BatchRange all{0, launch.grid.count};
    const auto wide = [&] {
      return launch_blocks<T, Kernel<T, kPanelWidth>>(launch, problem, plan, all);
    };
    if constexpr (sizeof(T) == 16) {
      return (!plan.narrow_panels && wide()) ||
             launch_blocks<T, Kernel<T, kPanelWidth / 2>>(launch, problem, plan, all);
    } else {
      return wide();
    }
  });
}

}  // namespace matstack::detail::cuda
