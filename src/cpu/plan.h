// The boundary between portable code and the kernels of one instruction set. Only plain data and
// function pointers cross it.
#pragma once

#include <cstdint>

#include "cpu/instruction_set.h"
#include "kernels/operand.h"
#include "matstack/types.h"

namespace matstack::detail::cpu {

template <class Problem>
struct Plan {
  /// Works through items [begin, end).
  void (*run)(const Problem& problem, const Grid& grid, std::int64_t begin, std::int64_t end,
              void* scratch);
  int matrices_per_item;
  int scratch_bytes;
};

/// Defined by the file of the problem's family in lanes/.
template <InstructionSet Set, class Problem>
Plan<Problem> plan(const Problem& problem, DType dtype);

}  // namespace matstack::detail::cpu
