// The public setting of how many threads a call may use.
#include <atomic>
#include <string>

#include "cpu/processors.h"
#include "matstack/config.h"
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

}  // namespace matstack
