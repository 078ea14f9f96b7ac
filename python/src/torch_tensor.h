// PyTorch tensors, with no link to PyTorch: DLPack gives the layout, and Python calls the rest.
#pragma once

#include <optional>

#include "handle.h"
#include "matstack/context.h"

namespace matstack::python {

/// Takes the module matstack._adapters.torch. Until then, nothing counts as a tensor, and
/// nothing ever does before PyTorch 2.10, which brought DLPack's exchange table.
void register_torch(nb::handle adapter_module);

/// Whether `object` is a torch.Tensor or a Parameter, and no other subclass.
bool is_exact_tensor(nb::handle object);
/// Nothing unless `object` is an exact tensor that the core can use as it is. Whether PyTorch
/// is watching it is for matstack._tracing.torch_watchers to say.
std::optional<Handle> borrow_plain_tensor(nb::handle object, Access access);
/// On the device of the tensor `like`. Raises MemoryError if that has no room. DLPack's allocator
/// would not do, as its tensors cannot be resized.
Handle allocate_tensor(const Handle& like, DType dtype, const Dims& shape);
/// PyTorch's current stream on a GPU, or its thread count on the CPU.
Context torch_context(Device device);

}  // namespace matstack::python
