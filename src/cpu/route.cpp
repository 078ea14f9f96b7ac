// Sends a problem to the SIMD kernels of the active instruction set, or to LAPACK.
#include <algorithm>
#include <cstdlib>

#include "core/dtype.h"
#include "cpu/backend.h"
#include "cpu/built_sets.h"
#include "cpu/isolated_eigenvalues.h"
#include "cpu/panel_product.h"
#include "cpu/parallel.h"
#include "cpu/plan.h"
#include "cpu/tuning.h"
#include "cpu/vendor_route.h"
#include "kernels/problems.h"
#include "vendor_route/operands.h"

namespace matstack::detail::cpu {
namespace {

template <class Problem>
Plan<Problem> plan_for(Route route, DType dtype, const Problem& problem,
                       std::int64_t most_per_item) {
  return with_set<Plan<Problem>>(active_instruction_set(), [&]<InstructionSet kSet>() {
    if constexpr (std::is_same_v<Problem, TriangularSolveProblem>) {
      if (route == Route::bands) return plan_bands<kSet>(problem, dtype);
    }
    if constexpr (kHasOblongRoute<Problem>) {
      if (route == Route::oblong) return plan_oblong<kSet>(problem, dtype, most_per_item);
    }
    if constexpr (Traits<Problem>::kRoutes.from_svd) {
      if (route == Route::per_core) return plan_from_svd<kSet>(problem, dtype, most_per_item);
    } else if constexpr (Traits<Problem>::kRoutes.per_core) {
      if (route == Route::per_core) return plan_per_core<kSet>(problem, dtype, most_per_item);
    }
    return plan<kSet>(problem, dtype);
  });
}

/// How many matrices in a row should share one factorisation. These kernels keep the factors of a
/// broadcast matrix for a chunk, which must still end soon enough for an interrupt.
template <class Problem>
std::int64_t uses_of_factors(Route route, const Launch& launch, const Problem& problem) {
  if constexpr (std::is_same_v<Problem, RankProblem>) {
    return route == Route::oblong ? run_length(problem.a, launch.grid) : 1;
  } else if constexpr (requires { problem.rank, problem.x; }) {
    constexpr std::int64_t kMostWork = 1 << 28;
    const Operand& a = problem.a;
    return std::min(run_length(a, launch.grid), kMostWork / (a.rows * a.cols) / problem.x.cols + 1);
  } else {
    return 1;
  }
}

/// A rough cost, which sets the count of threads. An item is a pack, or matrices whose rows fill
/// the vectors.
double nanoseconds_per_item(Route route, double work, DType dtype, int matrices_per_item) {
  const double multiply_adds = work * (is_complex(dtype) ? 4 : 1);
  if (route == Route::per_core || route == Route::oblong)
    return matrices_per_item * (1000 + 0.02 * multiply_adds);
  return matrices_per_item > 1 ? 150 + 0.4 * multiply_adds : 4 + 0.06 * multiply_adds;
}

template <class Problem>
void run_kernel(Route route, const Launch& launch, const Problem& problem) {
  const bool in_lanes = route == Route::lanes;
  const std::int64_t per_thread =
      in_lanes ? 1 : (launch.grid.count - 1) / thread_budget(launch.execution) + 1;
  const std::int64_t uses = in_lanes ? 1 : uses_of_factors(route, launch, problem);
  const Plan<Problem> chosen = plan_for(route, launch.dtype, problem, uses > 1 ? 1 : per_thread);
  const int per_item = chosen.matrices_per_item;
  const Workload workload{.items = (launch.grid.count + per_item - 1) / per_item,
                          .nanoseconds_per_item = nanoseconds_per_item(
                              route, footprint(problem).work, launch.dtype, per_item),
                          .scratch_bytes = static_cast<std::size_t>(chosen.scratch_bytes),
                          .least_chunk = std::min(uses, per_thread)};
  parallel_for(launch.execution, workload,
               [&](std::int64_t begin, std::int64_t end, void* scratch) {
                 chosen.run(problem, {launch.grid, begin, end, per_item, scratch});
               });
}

template <class Problem>
const Problem& oriented(const Problem& problem) {
  return problem;
}

/// Products run along the rows of b and of the result, so column-major ones are transposed. A
/// vector's product runs along the matrix, whichever way that lies.
MatmulProblem oriented(const MatmulProblem& given) {
  constexpr std::int64_t kShortestLine = 4;
  const auto by_columns = [](const Operand& x) {
    return x.rows > 1 && std::abs(x.row_stride) < std::abs(x.col_stride);
  };
  bool turns = by_columns(given.product);
  if (given.product.cols == 1) turns = by_columns(given.a) && given.a.rows > kShortestLine;
  if (given.product.rows == 1) turns = by_columns(given.b) || given.b.cols <= kShortestLine;
  if (!turns) return given;
  return {given.b.transposed(), given.a.transposed(), given.product.transposed()};
}

void run_by_panels(const Launch& launch, const MatmulProblem& problem) {
  const PanelProduct product = cut_into_panels(launch, problem);
  const auto chosen = with_set<Plan<PanelProduct>>(
      active_instruction_set(),
      [&]<InstructionSet kSet>() { return plan_panels<kSet>(launch.dtype); });
  Workload workload = workload_of(launch, product);
  workload.scratch_bytes = static_cast<std::size_t>(chosen.scratch_bytes);
  parallel_for(launch.execution, workload,
               [&](std::int64_t begin, std::int64_t end, void* scratch) {
                 chosen.run(product, {launch.grid, begin, end, 1, scratch});
               });
}

/// The kernels in lanes/ take whole matrices, so a lone tall product becomes a stack of shorter
/// ones for the threads to share. Returns false if the product is not of that kind.
bool run_by_row_blocks(const Launch& launch, const MatmulProblem& problem) {
  constexpr std::int64_t kHeight = 4096;
  const std::int64_t blocks = problem.a.rows / kHeight;
  if (launch.grid.count > 1 || blocks < 2) return false;
  const auto run_blocks = [&](std::int64_t first, std::int64_t count, std::int64_t height) {
    MatmulProblem part = problem;
    part.b.batch_strides[0] = 0;
    for (Operand* x : {&part.a, &part.product}) {
      const auto scalar = static_cast<std::int64_t>(scalar_size(launch.dtype));
      x->data = static_cast<std::byte*>(x->data) + first * x->row_stride * scalar;
      x->rows = height;
      x->batch_strides[0] = height * x->row_stride;
    }
    run_kernel(Route::lanes, vendor_route::with_count(launch, count), part);
  };
  run_blocks(0, blocks, kHeight);
  if (problem.a.rows % kHeight > 0) run_blocks(blocks * kHeight, 1, problem.a.rows % kHeight);
  return true;
}

}  // namespace

template <class Problem>
void run(const Launch& launch, const Problem& given) {
  if constexpr (std::is_same_v<Problem, EigProblem>) {
    if (!given.vectors.present() && read_off_eigenvalues(launch, given)) return;
  }
  const Problem& problem = oriented(given);
  const Route route = choose_route(launch, problem);
  if (route == Route::lapack) {
    return Traits<Problem>::kRoutes.tiles_at_any_size ? run_on_large_tiles(launch, problem)
                                                      : run_on_vendor(launch, problem);
  }
  if constexpr (std::is_same_v<Problem, MatmulProblem>) {
    if (route == Route::oblong) return run_by_panels(launch, problem);
    if (run_by_row_blocks(launch, problem)) return;
  }
  run_kernel(route, launch, problem);
}

#define MATSTACK_INSTANTIATE(family, Problem) template void run(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

void run(const Launch& launch, const HermitianFunctionProblem& problem) {
  run(launch, problem.decomposition());
  run(launch, problem.mapping());
}

}  // namespace matstack::detail::cpu
