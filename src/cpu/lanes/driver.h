// Runs a kernel over packs of matrices.
#pragma once

#include "core/visit.h"
#include "cpu/lanes/elementary.h"
#include "cpu/lanes/pair_team.h"
#include "cpu/lanes/this_set.h"
#include "cpu/plan.h"
#include "kernels/contracts.h"
#include "kernels/unrolled_size.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class Kernel, class Team, int Lanes>
void run_packs(const typename Kernel::Problem& problem, const cpu::WorkRange& range) {
  Arena arena(range.scratch);
  const Kernel kernel(problem, arena);
  for (std::int64_t pack = range.begin; pack < range.end; ++pack)
    kernel.run(Team(range.grid, pack * Lanes), problem);
}

/// The plan for running `Kernel`, whose elements T are packs or pairs of them.
template <class T, class Kernel>
cpu::Plan<typename Kernel::Problem> plan_packs(const typename Kernel::Problem& problem) {
  using Lanes = LaneTraits<RealOf<T>>;
  using Team =
      std::conditional_t<Lanes::registers == 1, PackTeam, PairTeam<typename Lanes::Scalar>>;
  static_assert(KernelTeam<Team, T> && TileKernel<Kernel, Team>);
  Arena arena;
  const Kernel measured(problem, arena);
  return {run_packs<Kernel, Team, Lanes::lanes>, Lanes::lanes, arena.bytes_used()};
}

/// The same for whichever element type `dtype` names.
template <template <class> class Kernel, class Problem>
cpu::Plan<Problem> plan_packs(const Problem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    return plan_packs<Packed<T>, Kernel<Packed<T>>>(problem);
  });
}

/// For a kernel that is unrolled for each of the smallest orders, from `Least`.
template <template <class, int> class Kernel, int Least = 1, bool InPairs = false, class Problem>
cpu::Plan<Problem> plan_unrolled(const Problem& problem, DType dtype) {
  return visit_floating(dtype, [&]<class T>(std::type_identity<T>) {
    using Element = std::conditional_t<InPairs, Paired<T>, Packed<T>>;
    return with_unrolled_size<Least>(problem.a.rows, [&]<int N>(Width<N>) {
      return plan_packs<Element, Kernel<Element, N>>(problem);
    });
  });
}

/// For the kernels that a problem's Traits name.
template <class Problem>
cpu::Plan<Problem> plan_tile_kernel(const Problem& problem, DType dtype) {
  using Own = Traits<Problem>;
  if constexpr (Traits<Problem>::kRoutes.unrolled) {
    // An iteration waits on long chains of roots and quotients.
    constexpr bool kIterates = Own::kRoutes.rotated_sides > 0;
    if (is_unrolled(problem)) {
      return plan_unrolled<Own::template Unrolled, kLeastUnrolledSize, kIterates>(problem, dtype);
    }
  }
  return plan_packs<Own::template Kernel>(problem, dtype);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail

/// Gives a problem the kernel of its Traits. It goes outside any namespace.
#define MATSTACK_PLAN_TILE_KERNEL(Problem)                            \
  namespace matstack::detail::cpu {                                   \
  template <>                                                         \
  Plan<Problem> plan<kThisSet>(const Problem& problem, DType dtype) { \
    return plan_tile_kernel(problem, dtype);                          \
  }                                                                   \
  }
