// Sends a problem to the SIMD kernels of the active instruction set, or to LAPACK.
#include "core/dtype.h"
#include "cpu/backend.h"
#include "cpu/built_sets.h"
#include "cpu/large.h"
#include "cpu/parallel.h"
#include "cpu/plan.h"
#include "kernels/footprint.h"

namespace matstack::detail::cpu {
namespace {

template <std::size_t Index = 0, class Problem>
Plan<Problem> plan_for(InstructionSet active, const Problem& problem, DType dtype) {
  constexpr InstructionSet kSet = kInstructionSets[Index];
  if constexpr (is_built(kSet)) {
    if (active == kSet) return plan<kSet>(problem, dtype);
  }
  if constexpr (Index + 1 < kInstructionSets.size()) {
    return plan_for<Index + 1>(active, problem, dtype);
  }
  __builtin_unreachable();
}

/// For deciding on threads. An item is a pack, or one matrix whose rows fill the vectors.
double nanoseconds_per_item(double work, DType dtype, int matrices_per_item) {
  const double multiply_adds = work * (is_complex(dtype) ? 4 : 1);
  return matrices_per_item > 1 ? 150 + 0.4 * multiply_adds : 10 + 0.06 * multiply_adds;
}

}  // namespace

template <class Problem>
void run(const Launch& launch, const Problem& problem) {
  const auto [small, work] = footprint(problem);
  if (!small) return run_large(launch, problem);
  const Plan<Problem> chosen = plan_for(active_instruction_set(), problem, launch.dtype);
  const Workload workload{
      .items = (launch.grid.count + chosen.matrices_per_item - 1) / chosen.matrices_per_item,
      .nanoseconds_per_item = nanoseconds_per_item(work, launch.dtype, chosen.matrices_per_item),
      .scratch_bytes = static_cast<std::size_t>(chosen.scratch_bytes)};
  parallel_for(launch.execution, workload,
               [&](std::int64_t begin, std::int64_t end, void* scratch) {
                 chosen.run(problem, launch.grid, begin, end, scratch);
               });
}

template void run(const Launch&, const MatmulProblem&);
template void run(const Launch&, const SolveProblem&);
template void run(const Launch&, const LuFactorProblem&);
template void run(const Launch&, const LuSolveProblem&);
template void run(const Launch&, const TriangularSolveProblem&);
template void run(const Launch&, const CholeskyProblem&);
template void run(const Launch&, const CholeskySolveProblem&);
template void run(const Launch&, const QrProblem&);
template void run(const Launch&, const QrSolveProblem&);
template void run(const Launch&, const SvdProblem&);
template void run(const Launch&, const SvdSolveProblem&);
template void run(const Launch&, const RankProblem&);
template void run(const Launch&, const PolarProblem&);
template void run(const Launch&, const EighProblem&);
template void run(const Launch&, const EigProblem&);

}  // namespace matstack::detail::cpu
