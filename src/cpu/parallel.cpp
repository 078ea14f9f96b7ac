#include "cpu/parallel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <exception>
#include <memory>
#include <thread>

#include "core/cache_line.h"
#include "core/caller.h"
#include "cpu/thread_pool.h"
#include "matstack/config.h"

namespace matstack::detail::cpu {
namespace {

constexpr double kLeastNanosecondsPerThread = 15e3;
constexpr double kMostNanosecondsPerChunk = 250e3;
constexpr double kChunksPerThread = 8;
constexpr std::size_t kStackScratchBytes = 32 << 10;

/// Scratch for each worker: its own stack if that is enough, so a small call allocates nothing.
class WorkerScratch {
 public:
  WorkerScratch(std::size_t bytes, int workers, const Execution& execution)
      : pitch_(bytes <= kStackScratchBytes ? 0 : (bytes / kCacheLine + 2) * kCacheLine),
        heap_(pitch_ * static_cast<std::size_t>(workers), execution) {}

  void* take(void* stack) {
    if (pitch_ == 0) return stack;
    void* start = static_cast<char*>(heap_.data()) + pitch_ * taken_++;
    std::size_t space = pitch_;
    return std::align(kCacheLine, 1, start, space);
  }

 private:
  std::size_t pitch_;
  Buffer heap_;
  std::atomic<std::size_t> taken_{0};
};

/// Hands out chunks. Each worker has a stretch of the batch to itself, and then helps with the
/// others. Side by side, they would all wait for the same fresh page of the output to be cleared.
class ChunkQueue {
 public:
  ChunkQueue(std::int64_t items, std::int64_t chunk, int workers)
      : chunk_(chunk), count_(std::min(workers, kMostStretches)) {
    std::int64_t begin = 0;
    for (int i = 0; i < count_; ++i) {
      stretches_[i].next.store(begin, std::memory_order_relaxed);
      stretches_[i].end = begin += (items - begin) / (count_ - i);
    }
  }

  /// Calls `take(begin, end)` until there is nothing left, or it returns false.
  template <class Take>
  void drain(const Take& take) {
    const int own = arrivals_++;
    for (int step = 0; step < count_; ++step) {
      Stretch& stretch = stretches_[(own + step) % count_];
      while (true) {
        const std::int64_t begin = stretch.next.fetch_add(chunk_, std::memory_order_relaxed);
        if (begin >= stretch.end) break;
        if (!take(begin, std::min(begin + chunk_, stretch.end))) return;
      }
    }
  }

 private:
  static constexpr int kMostStretches = 64;

  struct alignas(kCacheLine) Stretch {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  std::array<Stretch, kMostStretches> stretches_;
  std::int64_t chunk_;
  int count_;
  std::atomic<int> arrivals_{0};
};

int worker_count(const Execution& execution, const Workload& workload) {
  const auto items = static_cast<double>(workload.items);
  double workers =
      std::min(items, items * workload.nanoseconds_per_item / kLeastNanosecondsPerThread);
  if (workers < 2) return 1;
  if (workload.max_threads > 0) workers = std::min<double>(workers, workload.max_threads);
  return static_cast<int>(std::min<double>(workers, thread_budget(execution)));
}

std::int64_t chunk_size(const Workload& workload, int workers) {
  const auto items = static_cast<double>(workload.items);
  const double share = workers == 1 ? items : items / (workers * kChunksPerThread);
  const double longest = kMostNanosecondsPerChunk / workload.nanoseconds_per_item;
  return std::max(workload.least_chunk,
                  static_cast<std::int64_t>(std::ceil(std::min(share, longest))));
}

}  // namespace

int thread_budget(const Execution& execution) {
  return execution.context.threads > 0 ? execution.context.threads : get_num_threads();
}

void parallel_for(const Execution& execution, const Workload& workload, RangeTask task) {
  if (workload.items == 0) return;
  const int workers = worker_count(execution, workload);
  const std::int64_t chunk = chunk_size(workload, workers);
  WorkerScratch scratch(workload.scratch_bytes, workers, execution);
  const std::thread::id calling_thread = std::this_thread::get_id();
  ChunkQueue queue(workload.items, chunk, workers);
  std::atomic<bool> stopped{false};
  std::exception_ptr failure;

  const auto work = [&]() noexcept {
    alignas(kCacheLine) std::byte stack[kStackScratchBytes];
    void* const memory = scratch.take(stack);
    Caller* const caller =
        std::this_thread::get_id() == calling_thread ? execution.caller : nullptr;
    try {
      queue.drain([&](std::int64_t begin, std::int64_t end) {
        task(begin, end, memory);
        if (caller != nullptr) caller->poll_interrupt();
        return !stopped;
      });
    } catch (...) {
      if (!stopped.exchange(true)) failure = std::current_exception();
    }
  };
  if (workers == 1) {
    work();
  } else if (execution.context.executor != nullptr) {
    execution.context.executor->run(workers, std::cref(work));
  } else {
    run_with_helpers(workers - 1, work);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace matstack::detail::cpu
