// Threads over a batch.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/execution.h"
#include "core/function_ref.h"

namespace matstack::detail::cpu {

/// The threads that a call may use.
int thread_budget(const Execution& execution);

struct Workload {
  std::int64_t items;
  /// A rough cost, which sets the count of threads and the size of their chunks.
  double nanoseconds_per_item;
  /// Private memory for each thread, aligned to 64 bytes. Up to 32 KiB comes from its stack.
  std::size_t scratch_bytes = 0;
  /// A further limit on the threads. 0 is none.
  int max_threads = 0;
  /// For a task that starts each chunk with work that its items share.
  std::int64_t least_chunk = 1;
};

using RangeTask = FunctionRef<void(std::int64_t begin, std::int64_t end, void* scratch)>;

/// Runs `task` over chunks of [0, items), on the calling thread too, and polls for interrupts
/// between chunks. The first exception stops the rest, and is thrown again here.
void parallel_for(const Execution& execution, const Workload& workload, RangeTask task);

}  // namespace matstack::detail::cpu
