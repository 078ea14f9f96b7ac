// Where a call gets its memory, its stream and its threads: from the inputs' own array library.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "handle.h"
#include "matstack/context.h"

namespace matstack::python {

class Workspace final : private Allocator {
 public:
  /// For NumPy, with no Python code on the way.
  Workspace() = default;
  /// For PyTorch, on the device of `tensor`, which must outlive this.
  explicit Workspace(const Handle& tensor);
  /// For any library, through a matstack._adapters.base.Adapter.
  explicit Workspace(nb::handle adapter);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  [[nodiscard]] const Context& context() const { return context_; }
  /// Nothing if the library is out of memory. Needs the GIL.
  [[nodiscard]] std::optional<Handle> new_array(DType dtype, const Dims& shape) const;

 private:
  void* allocate(std::size_t bytes, Device device, void* stream) override;
  void deallocate(void* data, std::size_t bytes, Device device, void* stream) noexcept override;

  nb::handle adapter_;
  const Handle* tensor_ = nullptr;
  Context context_;
  /// Only the calling thread asks for a GPU's scratch.
  std::vector<Handle> scratch_;
};

}  // namespace matstack::python
