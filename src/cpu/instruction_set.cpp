#include "cpu/instruction_set.h"

#include <cstdlib>
#include <optional>
#include <string>

#include "cpu/built_sets.h"
#include "matstack/error.h"

namespace matstack::detail::cpu {
namespace {

bool processor_supports(InstructionSet set) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (set == InstructionSet::avx2) return avx2;
  if (set == InstructionSet::avx512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  }
#endif
  return set == InstructionSet::baseline;
}

InstructionSet choose() {
  const char* const variable = std::getenv("MATSTACK_ISA");
  const std::string forced = variable != nullptr ? variable : "";
  std::optional<InstructionSet> chosen;
  std::string usable;
  for (const InstructionSet set : kInstructionSets) {
    if (!is_usable(set)) continue;
    usable += std::string(" ") + name_of(set);
    if (forced.empty() || forced == name_of(set)) chosen = set;
  }
  if (!chosen) {
    throw ArgumentError("MATSTACK_ISA is \"" + forced +
                        "\", expected one that this build and processor can run:" + usable);
  }
  return *chosen;
}

}  // namespace

bool is_usable(InstructionSet set) { return is_built(set) && processor_supports(set); }

const char* name_of(InstructionSet set) {
  if (set == InstructionSet::avx512) return "avx512";
  return set == InstructionSet::avx2 ? "avx2" : "baseline";
}

InstructionSet active_instruction_set() {
  static const InstructionSet active = choose();
  return active;
}

}  // namespace matstack::detail::cpu
