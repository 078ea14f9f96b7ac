// Runs a kernel over packs of matrices.
#pragma once

#include "core/visit.h"
#include "cpu/lanes/pack_team.h"
#include "cpu/lanes/this_set.h"
#include "cpu/plan.h"
#include "kernels/contracts.h"
#include "kernels/traits.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class Kernel, int Lanes>
void run_packs(const typename Kernel::Problem& problem, const cpu::WorkRange& range) {
  Arena arena(range.scratch);
  const Kernel kernel(problem, arena);
  for (std::int64_t pack = range.begin; pack < range.end; ++pack)
    kernel.run(PackTeam(range.grid, pack * Lanes), problem);
}

/// The plan for running `Kernel`, which works on packs of T.
template <class T, class Kernel>
cpu::Plan<typename Kernel::Problem> plan_packs(const typename Kernel::Problem& problem) {
  static_assert(KernelTeam<PackTeam, Packed<T>> && TileKernel<Kernel, PackTeam>);
  constexpr int kLanes = Pack<RealOf<T>>::kLanes;
  Arena arena;
  const Kernel measured(problem, arena);
  return {run_packs<Kernel, kLanes>, kLanes, arena.bytes_used()};
}

/// The same for whichever element type `dtype` names.
template <template <class> class Kernel, class Problem>
cpu::Plan<Problem> plan_packs(const Problem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    return plan_packs<T, Kernel<Packed<T>>>(problem);
  });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail

/// Gives a problem the kernel of its Traits. It goes outside any namespace.
#define MATSTACK_PLAN_TILE_KERNEL(Problem)                            \
  namespace matstack::detail::cpu {                                   \
  template <>                                                         \
  Plan<Problem> plan<kThisSet>(const Problem& problem, DType dtype) { \
    return plan_packs<Traits<Problem>::Kernel>(problem, dtype);       \
  }                                                                   \
  }
