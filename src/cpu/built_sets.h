// Which instruction sets this build has kernels for.
#pragma once

#include "cpu/instruction_set.h"

namespace matstack::detail::cpu {

constexpr bool is_built(InstructionSet set) {
  if (set == InstructionSet::avx512) return MATSTACK_WITH_AVX512;
  return set == InstructionSet::avx2 ? MATSTACK_WITH_AVX2 : MATSTACK_WITH_BASELINE;
}

}  // namespace matstack::detail::cpu
