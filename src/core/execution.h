// The circumstances in which a back end runs.
#pragma once

#include <cstddef>

#include "kernels/operand.h"
#include "matstack/context.h"
#include "matstack/types.h"

namespace matstack::detail {

class Caller;

struct Execution {
  Device device;
  Context context;
  /// For Caller::poll_interrupt. May be null.
  Caller* caller = nullptr;
};

struct Launch {
  Execution execution;
  /// Of the problem's first operand.
  DType dtype;
  Grid grid;
};

/// Memory on the execution's device, from the context's allocator or the default one. On a GPU it
/// is ordered by the stream, so it may be destroyed while the work that uses it is still queued.
class Buffer {
 public:
  /// Throws OutOfMemoryError.
  Buffer(std::size_t bytes, const Execution& execution);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer();

  [[nodiscard]] void* data() const { return data_; }

 private:
  void* data_ = nullptr;
  std::size_t bytes_;
  Device device_;
  Context context_;
};

}  // namespace matstack::detail
