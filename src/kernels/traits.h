// All that the back ends know of a problem.
#pragma once

#include "kernels/footprint.h"

namespace matstack::detail {

/// What a block's threads share out in a tile kernel's longest steps.
enum class BlockWork { none, lines, elements };

/// A problem runs on tiles when it is small, and through vendor_route/ when it is large. These are
/// what it may opt into besides.
struct Routes {
  /// For the smallest square matrices, its Traits name an Unrolled kernel.
  bool unrolled = false;
  /// For middle sizes on the CPU, it specialises plan_per_core() in cpu/per_core/.
  bool per_core = false;
  /// Or its kernel is a FromSvdKernel, whose steps cpu/per_core/ runs after its own SVD.
  bool from_svd = false;
  /// For middle sizes on the GPU, it specialises run_blocked() in cuda/blocked/.
  bool blocks = false;
  /// Or a block runs its tile kernel, with as many threads as this says.
  BlockWork tiles_in_blocks = BlockWork::none;
  /// It has no form in vendor_route/. Blocks run its tile kernel at any size, and so does a CPU
  /// thread, whose longest steps then go to LAPACK.
  bool tiles_at_any_size = false;
  /// On the GPU, its kernel has long serial steps, or register tiles that a larger team would leave
  /// half empty.
  bool small_teams = false;
  /// The sets of vectors that its QR iteration rotates, if it has one. They bound the orders that
  /// can be unrolled.
  int rotated_sides = 0;

  [[nodiscard]] constexpr bool has_per_core_route() const { return per_core || from_svd; }
};

// A problem's struct stays outside this namespace, since it passes between instruction sets.
inline namespace MATSTACK_TARGET {

/// Each problem specialises this beside its kernel, with:
///
///   Kernel<T>           its tile kernel, for elements or packs of type T
///   kRoutes             its Routes
///   footprint(problem)  its Footprint
///
/// and it may add:
///
///   Unrolled<T, N>      a kernel for a team of one and an N×N `a`, for the smallest N
///   is_plain(problem)   false for a problem that only Kernel takes
template <class Problem>
struct Traits;

template <class Problem, class T>
using KernelOf = typename Traits<Problem>::template Kernel<T>;

template <class Problem>
constexpr Footprint footprint(const Problem& problem) {
  return Traits<Problem>::footprint(problem);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
