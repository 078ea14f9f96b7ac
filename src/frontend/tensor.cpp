#include "matstack/tensor.h"

#include <utility>

#include "core/array.h"
#include "core/execution.h"
#include "frontend/device.h"

namespace matstack {
namespace {

std::shared_ptr<void> allocate(DType dtype, const Dims& shape, Device device,
                               const Context& context) {
  detail::require_usable(device, "Tensor");
  const auto bytes = static_cast<std::size_t>(detail::element_count(shape)) * size_of(dtype);
  const auto buffer = std::make_shared<detail::Buffer>(bytes, detail::Execution{device, context});
  return {buffer, buffer->data()};
}

}  // namespace

Tensor::Tensor(DType dtype, const Dims& shape, Device device, const Context& context)
    : Tensor(allocate(dtype, shape, device, context), dtype, shape, device, context.stream) {}

Tensor::Tensor(const View& source, Device device, const Context& context)
    : Tensor(source.dtype(), source.shape(), device, context) {
  copy(source, *this, context);
}

Tensor::Tensor(std::shared_ptr<void> memory, DType dtype, const Dims& shape, Device device,
               void* stream)
    : MutableView(memory.get(), dtype, shape, device),
      memory_(std::move(memory)),
      stream_(stream) {}

}  // namespace matstack
