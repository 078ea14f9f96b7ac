// Sends a problem to the SIMD kernels of the active instruction set, or to LAPACK.
#include <cstdlib>

#include "core/dtype.h"
#include "cpu/backend.h"
#include "cpu/built_sets.h"
#include "cpu/parallel.h"
#include "cpu/plan.h"
#include "cpu/tuning.h"
#include "cpu/vendor_route.h"
#include "kernels/problems.h"

namespace matstack::detail::cpu {
namespace {

/// Calls `make<Set>()` for the active instruction set.
template <class Result, std::size_t Index = 0, class Make>
Result with_set(InstructionSet active, const Make& make) {
  constexpr InstructionSet kSet = kInstructionSets[Index];
  if constexpr (is_built(kSet)) {
    if (active == kSet) return make.template operator()<kSet>();
  }
  if constexpr (Index + 1 < kInstructionSets.size())
    return with_set<Result, Index + 1>(active, make);
  __builtin_unreachable();
}

template <class Problem>
Plan<Problem> plan_for(Route route, const Launch& launch, const Problem& problem) {
  return with_set<Plan<Problem>>(active_instruction_set(), [&]<InstructionSet kSet>() {
    if constexpr (Traits<Problem>::kRoutes.has_per_core_route()) {
      if (route == Route::per_core) {
        const std::int64_t per_thread =
            (launch.grid.count - 1) / thread_budget(launch.execution) + 1;
        if constexpr (Traits<Problem>::kRoutes.from_svd) {
          return plan_from_svd<kSet>(problem, launch.dtype, per_thread);
        } else {
          return plan_per_core<kSet>(problem, launch.dtype, per_thread);
        }
      }
    }
    return plan<kSet>(problem, launch.dtype);
  });
}

/// A rough cost, which sets the count of threads. An item is a pack, or matrices whose rows fill
/// the vectors.
double nanoseconds_per_item(Route route, double work, DType dtype, int matrices_per_item) {
  const double multiply_adds = work * (is_complex(dtype) ? 4 : 1);
  if (route == Route::per_core) return matrices_per_item * (1000 + 0.02 * multiply_adds);
  return matrices_per_item > 1 ? 150 + 0.4 * multiply_adds : 4 + 0.06 * multiply_adds;
}

template <class Problem>
const Problem& oriented(const Problem& problem) {
  return problem;
}

/// Products run along the rows of b and of the result, so column-major ones are transposed.
MatmulProblem oriented(const MatmulProblem& given) {
  const auto by_columns = [](const Operand& x) {
    return x.rows > 1 && std::abs(x.row_stride) < std::abs(x.col_stride);
  };
  if (!by_columns(given.product) || given.product.cols == 1) return given;
  return {given.b.transposed(), given.a.transposed(), given.product.transposed()};
}

}  // namespace

template <class Problem>
void run(const Launch& launch, const Problem& given) {
  const Problem& problem = oriented(given);
  const Route route = choose_route(launch, problem);
  if (route == Route::lapack) return run_on_vendor(launch, problem);
  const Plan<Problem> chosen = plan_for(route, launch, problem);
  const int per_item = chosen.matrices_per_item;
  const Workload workload{.items = (launch.grid.count + per_item - 1) / per_item,
                          .nanoseconds_per_item = nanoseconds_per_item(
                              route, footprint(problem).work, launch.dtype, per_item),
                          .scratch_bytes = static_cast<std::size_t>(chosen.scratch_bytes)};
  parallel_for(launch.execution, workload,
               [&](std::int64_t begin, std::int64_t end, void* scratch) {
                 chosen.run(problem, {launch.grid, begin, end, per_item, scratch});
               });
}

#define MATSTACK_INSTANTIATE(family, Problem) template void run(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace matstack::detail::cpu
