// Which instruction sets this build has kernels for.
#pragma once

#include <cstddef>

#include "cpu/instruction_set.h"

namespace matstack::detail::cpu {

constexpr bool is_built(InstructionSet set) {
  if (set == InstructionSet::avx512) return MATSTACK_WITH_AVX512;
  return set == InstructionSet::avx2 ? MATSTACK_WITH_AVX2 : MATSTACK_WITH_BASELINE;
}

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

}  // namespace matstack::detail::cpu
