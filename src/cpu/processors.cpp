#include "cpu/processors.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>

#include "matstack/error.h"

namespace matstack::detail::cpu {
namespace {

int parse_thread_count(std::string_view text) {
  int count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw ArgumentError("MATSTACK_NUM_THREADS is \"" + std::string(text) +
                        "\", expected a whole number of at least 1");
  }
  return count;
}

int processors_in_affinity_mask() {
#if defined(__linux__)
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// 0 where there is no quota.
int processors_in_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : 0;
}

}  // namespace

int default_thread_count() {
  const char* const variable = std::getenv("MATSTACK_NUM_THREADS");
  if (variable != nullptr && *variable != '\0') return parse_thread_count(variable);
  const int allowed = processors_in_affinity_mask();
  const int quota = processors_in_quota();
  return quota > 0 ? std::min(allowed, quota) : allowed;
}

}  // namespace matstack::detail::cpu
