#include "workspace.h"

#include <cstdint>
#include <new>
#include <utility>

#include "ndarray.h"
#include "torch_tensor.h"

namespace matstack::python {
namespace {

constexpr std::align_val_t kHostAlignment{64};

}  // namespace

Workspace::Workspace(const Handle& tensor)
    : tensor_(&tensor), context_(torch_context(tensor.array.device)) {
  if (tensor.array.device.is_cuda()) context_.allocator = this;
}

Workspace::Workspace(nb::handle adapter) : adapter_(adapter) {
  context_.threads = nb::cast<int>(adapter.attr("threads"));
  const nb::object stream = adapter.attr("stream");
  if (!stream.is_none()) {
    context_.stream = to_pointer(nb::cast<std::uintptr_t>(stream));
    context_.allocator = this;
  }
}

std::optional<Handle> Workspace::new_array(DType dtype, const Dims& shape) const {
  try {
    if (tensor_ != nullptr) return allocate_tensor(*tensor_, dtype, shape);
    if (!adapter_.is_valid()) return allocate_ndarray(dtype, shape);
    return nb::cast<Handle>(adapter_.attr("allocate")(to_numpy_dtype(dtype), to_tuple(shape)));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_MemoryError)) throw;
    return std::nullopt;
  }
}

// GPU scratch is an array of the library's. Its allocator orders reuse by the current stream, which
// is the call's, so the array may be dropped while work on it is still queued.
void* Workspace::allocate(std::size_t bytes, Device device, void* /*stream*/) {
  if (!device.is_cuda()) return ::operator new(bytes, kHostAlignment, std::nothrow);
  const nb::gil_scoped_acquire gil;
  const auto words = static_cast<std::int64_t>(bytes / sizeof(std::int32_t) + 1);
  std::optional<Handle> block = new_array(DType::int32, {words});
  return block ? scratch_.emplace_back(std::move(*block)).array.data : nullptr;
}

void Workspace::deallocate(void* data, std::size_t /*bytes*/, Device device,
                           void* /*stream*/) noexcept {
  if (!device.is_cuda()) return ::operator delete(data, kHostAlignment);
  const nb::gil_scoped_acquire gil;
  std::erase_if(scratch_, [data](const Handle& block) { return block.array.data == data; });
}

}  // namespace matstack::python
