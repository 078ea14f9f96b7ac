#include "matstack/config.h"

#include <atomic>

#include "cpu/instruction_set.h"
#include "cpu/processors.h"
#include "cuda/backend.h"
#include "matstack/error.h"

namespace matstack {
namespace {

std::atomic<int> chosen_threads{0};

}  // namespace

void set_num_threads(int threads) {
  if (threads < 1) {
    throw ArgumentError("set_num_threads: the count is " + std::to_string(threads) +
                        ", expected at least 1");
  }
  chosen_threads = threads;
}

int get_num_threads() {
  int threads = chosen_threads;
  if (threads == 0) {
    const int found = detail::cpu::default_thread_count();
    if (chosen_threads.compare_exchange_strong(threads, found)) threads = found;
  }
  return threads;
}

Config get_config() {
  Config config{.version = MATSTACK_VERSION,
                .instruction_set = name_of(detail::cpu::active_instruction_set()),
                .instruction_sets = {},
                .built_with_cuda = detail::kWithCuda};
  for (const auto set : detail::cpu::kInstructionSets) {
    if (is_usable(set)) config.instruction_sets.emplace_back(name_of(set));
  }
  return config;
}

}  // namespace matstack
