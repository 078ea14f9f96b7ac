// The instruction set that a file is being compiled for.
#pragma once

#include "cpu/instruction_set.h"
#include "matstack/detail/portable.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr auto kThisSet = cpu::InstructionSet::MATSTACK_TARGET;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
