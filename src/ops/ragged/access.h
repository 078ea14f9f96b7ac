// The private side of the public Ragged.
#pragma once

#include <memory>
#include <span>

#include "frontend/ragged_layout.h"
#include "matstack/ragged.h"

namespace matstack::detail {

struct RaggedAccess {
  static Ragged make(const Tensor& data, const RaggedLayout& layout) {
    return {data, data, layout};
  }
  static const View& data(const Ragged& batch) { return batch.data_; }
  static const RaggedLayout& layout(const Ragged& batch) { return *batch.layout_; }
};

/// An Upload to a Tensor.
struct TensorUpload {
  std::shared_ptr<const std::int64_t> operator()(std::span<const std::int64_t> values) const {
    if (!device.is_cuda()) return nullptr;
    const auto tensor =
        std::make_shared<Tensor>(View(values.data(), {std::ssize(values)}), device, context);
    return {tensor, tensor->data<std::int64_t>()};
  }

  Device device;
  Context context;
};

}  // namespace matstack::detail
