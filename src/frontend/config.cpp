#include "matstack/config.h"

#include "cpu/instruction_set.h"
#include "cuda/backend.h"
#include "cuda/shared/loader.h"

namespace matstack {

Config get_config() {
  Config config{.version = MATSTACK_VERSION,
                .instruction_set = name_of(detail::cpu::active_instruction_set()),
                .instruction_sets = {},
                .built_with_cuda = detail::kWithCuda};
#ifdef MATSTACK_LOADS_CUDA
  config.built_with_cuda = detail::cuda::is_back_end_loaded();
#endif
  for (const auto set : detail::cpu::kInstructionSets) {
    if (is_usable(set)) config.instruction_sets.emplace_back(name_of(set));
  }
  return config;
}

}  // namespace matstack
