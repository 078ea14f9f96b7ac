// Chooses among the builds of the SIMD kernels.
#pragma once

#include <array>

namespace matstack::detail::cpu {

enum class InstructionSet { baseline, avx2, avx512 };

inline constexpr std::array kInstructionSets = {InstructionSet::baseline, InstructionSet::avx2,
                                                InstructionSet::avx512};

constexpr unsigned vector_bytes(InstructionSet set) { return 16U << static_cast<int>(set); }

/// Built, and supported by this processor.
bool is_usable(InstructionSet set);
const char* name_of(InstructionSet set);
/// The one that MATSTACK_ISA names at first use, or else the widest usable.
InstructionSet active_instruction_set();

}  // namespace matstack::detail::cpu
