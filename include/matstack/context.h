// Where a call queues its work, finds its threads and gets its memory.
#pragma once

#include <cstddef>
#include <functional>

#include "matstack/types.h"

namespace matstack {

/// A source of memory for results and scratch. It must outlive all that it allocated.
class Allocator {
 public:
  virtual ~Allocator() = default;
  /// Memory aligned to at least 16 bytes, usable by work queued on `stream` from now on.
  /// Throws or returns null when there is none.
  virtual void* allocate(std::size_t bytes, Device device, void* stream) = 0;
  /// Work already queued on `stream` may still be using the memory.
  virtual void deallocate(void* data, std::size_t bytes, Device device, void* stream) noexcept = 0;
};

/// The caller's own thread pool, to use in place of matstack's.
class Executor {
 public:
  virtual ~Executor() = default;
  /// Calls `work` once for each of `workers` workers, side by side if it can, and returns when all
  /// have finished. The workers share one queue, never wait for each other and never throw.
  virtual void run(int workers, const std::function<void()>& work) = 0;
};

struct Context {
  /// A cudaStream_t on the arrays' device. Null is the default stream.
  void* stream = nullptr;
  /// The most CPU threads to use. 0 means get_num_threads().
  int threads = 0;
  Allocator* allocator = nullptr;
  Executor* executor = nullptr;
};

}  // namespace matstack
