// A temporary array.
#pragma once

#include "core/array.h"
#include "core/execution.h"

namespace matstack::detail {

/// Contiguous and uninitialised, on the execution's device.
class Scratch {
 public:
  Scratch(DType dtype, const Dims& shape, const Execution& execution)
      : buffer_(static_cast<std::size_t>(element_count(shape)) * size_of(dtype), execution),
        array_(Array::contiguous(buffer_.data(), dtype, shape, execution.device)) {}

  /// A rows×cols matrix for each matrix of `stack`.
  Scratch(DType dtype, const Array& stack, std::int64_t rows, std::int64_t cols,
          const Execution& execution)
      : Scratch(dtype, concatenate(stack.batch_shape(), {rows, cols}), execution) {}

  [[nodiscard]] const Array& array() const { return array_; }

 private:
  Buffer buffer_;
  Array array_;
};

}  // namespace matstack::detail
