// The boundary between portable code and the kernels of one instruction set. Only plain data and
// function pointers cross it.
#pragma once

#include <cstdint>

#include "cpu/instruction_set.h"
#include "kernels/operand.h"
#include "matstack/types.h"

namespace matstack::detail::cpu {

/// Items [begin, end) of a launch, for one thread. An item is one matrix, or a pack or group of
/// them.
struct WorkRange {
  const Grid& grid;
  std::int64_t begin;
  std::int64_t end;
  int matrices_per_item;
  void* scratch;
};

/// A kernel for one element type, and what the caller must know to share out its work.
template <class Problem>
struct Plan {
  void (*run)(const Problem& problem, const WorkRange& range);
  int matrices_per_item;
  int scratch_bytes;
};

/// Defined by MATSTACK_PLAN_TILE_KERNEL, unless the problem's family has a source in lanes/.
template <InstructionSet Set, class Problem>
Plan<Problem> plan(const Problem& problem, DType dtype);

/// Defined in per_core/, for a problem that opts into that route. Fewer matrices in an item spread
/// a short batch over more threads.
template <InstructionSet Set, class Problem>
Plan<Problem> plan_per_core(const Problem& problem, DType dtype, std::int64_t most_per_item);

/// The same, for a problem that follows from the SVD.
template <InstructionSet Set, class Problem>
Plan<Problem> plan_from_svd(const Problem& problem, DType dtype, std::int64_t most_per_item);

/// The same, for a tall or wide matrix, or a solve with few right-hand sides.
template <InstructionSet Set, class Problem>
Plan<Problem> plan_oblong(const Problem& problem, DType dtype, std::int64_t most_per_item);

/// For a triangular solve with few right-hand sides.
template <InstructionSet Set, class Problem>
Plan<Problem> plan_bands(const Problem& problem, DType dtype);

}  // namespace matstack::detail::cpu
