// Runs the library's own kernels as steps. A workspace is a batch to them, whose members are
// adjacent scalars, so they need no second build.
#include "core/dtype.h"
#include "cpu/built_sets.h"
#include "cpu/fused/schedule.h"
#include "cpu/plan.h"
#include "fusion/problems.h"

namespace matstack::detail::cpu::fused {
namespace {

using fusion::Field;

template <class Problem>
Plan<Problem> plan_step(const fusion::Step& step, DType precision, const Problem& problem) {
  const DType dtype = step.complex ? complex_dtype(precision) : precision;
  return with_set<Plan<Problem>>(active_instruction_set(),
                                 [&]<InstructionSet kSet>() { return plan<kSet>(problem, dtype); });
}

}  // namespace

StepNeeds needs_of(const fusion::Step& step, DType precision) {
  return fusion::with_shapes(step, [&](const auto& problem) {
    const auto chosen = plan_step(step, precision, problem);
    return StepNeeds{chosen.matrices_per_item, chosen.scratch_bytes, footprint(problem).work};
  });
}

std::function<void()> bind_step(const fusion::Program& program, const Schedule& schedule, int node,
                                char* workspace, void* scratch) {
  const fusion::Node& own = program.nodes[node];
  const int lanes = schedule.routines.lanes;
  const Grid grid = schedule.packs == 1 ? Grid{lanes, 1, {lanes}}
                                        : Grid{schedule.packs * lanes, 2, {schedule.packs, lanes}};
  Operand operands[fusion::kMostFields];
  for (std::size_t i = 0; i < own.step.fields.size(); ++i) {
    const Field& field = own.step.fields[i];
    if (field.role == Field::Role::absent) continue;
    const fusion::Strided place = place_of(own, node, field);
    const bool holds_indices = field.role == Field::Role::indices ||
                               program.nodes[place.node].map == fusion::Map::to_index;
    const auto scalar = static_cast<int>(holds_indices ? 4 : scalar_size(program.precision));
    const int pack = schedule.pack_bytes / scalar;
    operands[i] = {workspace + schedule.offsets[place.node] + place.offset * schedule.pack_bytes,
                   field.rows,
                   field.cols,
                   place.row_stride * pack,
                   place.col_stride * pack,
                   place.imag_distance(schedule.offsets, schedule.pack_bytes) * pack,
                   {schedule.workspace_bytes / scalar}};
    operands[i].batch_strides[grid.last_axis()] = 1;
  }
  return fusion::with_problem(own.step, operands, [&](const auto& problem) {
    const auto chosen = plan_step(own.step, program.precision, problem);
    const std::int64_t items = grid.count / chosen.matrices_per_item;
    return std::function<void()>([=] {
      chosen.run(problem, {grid, 0, items, chosen.matrices_per_item, scratch});
    });
  });
}

}  // namespace matstack::detail::cpu::fused
