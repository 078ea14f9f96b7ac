#include "torch_tensor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/dtype.h"
#include "dlpack.h"
#include "matstack/config.h"
#include "matstack/error.h"
#include "ndarray.h"

namespace matstack::python {
namespace {

/// Takes the result of a call of Python's C API.
nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// An attribute's name, interned once so that a look-up hashes nothing.
class Name {
 public:
  explicit Name(const char* text) : text_(checked(PyUnicode_InternFromString(text))) {}

  [[nodiscard]] nb::handle text() const { return text_; }
  [[nodiscard]] nb::object get(nb::handle object) const {
    return checked(PyObject_GetAttr(object.ptr(), text_.ptr()));
  }
  [[nodiscard]] nb::object call(nb::handle object) const {
    PyObject* self = object.ptr();
    return checked(
        PyObject_VectorcallMethod(text_.ptr(), &self, 1 | PY_VECTORCALL_ARGUMENTS_OFFSET, nullptr));
  }

 private:
  nb::object text_;
};

struct Torch {
  nb::object adapter;
  nb::object internals = adapter.attr("torch_internals");
  nb::object module = adapter.attr("torch");
  nb::object tensor_type = module.attr("Tensor");
  nb::object parameter_type = module.attr("nn").attr("Parameter");
  const DlpackTable* dlpack = find_dlpack_table(tensor_type);
  nb::object empty_on_cpu = internals.attr("EMPTY_ON_CPU");
  nb::object empty_on_current_gpu = internals.attr("EMPTY_ON_CURRENT_GPU");
  nb::object empty = module.attr("empty");
  nb::object increment_version = module.attr("autograd").attr("graph").attr("increment_version");
  /// In the order of DType.
  std::array<nb::object, 5> dtypes{module.attr("float32"), module.attr("float64"),
                                   module.attr("complex64"), module.attr("complex128"),
                                   module.attr("int32")};

  Name dtype{"dtype"}, device{"device"};
  Name is_conj{"is_conj"}, is_neg{"is_neg"}, is_zerotensor{"_is_zerotensor"};
  Name current_stream{"current_stream"}, thread_limit{"thread_limit"};
  nb::tuple empty_keywords = nb::make_tuple(dtype.text(), device.text());
};

/// Never freed, because static destructors run after Python has gone.
constinit std::atomic<const Torch*> registered{nullptr};

const Torch& torch() { return *registered; }

bool is_true(nb::handle flag) { return flag.is(Py_True); }

std::optional<Handle> borrow_memory_of(nb::handle object) {
  if (!is_exact_tensor(object)) return std::nullopt;
  return borrow_dlpack(*torch().dlpack, object);
}

/// An expanded tensor can have more elements than any memory.
bool is_addressable(const Dims& shape) {
  try {
    detail::element_count(shape);
    return true;
  } catch (const OutOfMemoryError&) {
    return false;
  }
}

/// Whether the core can use the memory as it is. Notes a lazy conjugation in `array`.
bool is_plain(nb::handle tensor, Array& array, Access access) {
  const std::size_t alignment = std::min<std::size_t>(size_of(array.dtype), 8);
  array.conjugate = detail::is_complex(array.dtype) && is_true(torch().is_conj.call(tensor));
  return reinterpret_cast<std::uintptr_t>(array.data) % alignment == 0 &&
         is_addressable(array.shape) && !(array.conjugate && access == Access::write) &&
         !is_true(torch().is_neg.call(tensor)) && !is_true(torch().is_zerotensor.call(tensor));
}

nb::object call_empty(const Handle& like, nb::handle dtype, const Dims& shape) {
  const nb::tuple extents = to_tuple(shape);
  const bool on_gpu = like.array.device.is_cuda();
  const nb::handle quick = on_gpu ? torch().empty_on_current_gpu : torch().empty_on_cpu;
  if (!quick.is_none() && (!on_gpu || cuda_device_count() == 1)) {
    return quick(extents, to_tuple(detail::contiguous_strides(shape)), dtype);
  }
  // torch.empty(*shape, dtype=dtype, device=device), which parses faster than a tuple of extents.
  const nb::object device = torch().device.get(like.owner);
  std::array<PyObject*, kMaxAxes + 2> arguments{extents.ptr()};
  std::size_t count = 0;
  for (const nb::handle extent : extents) arguments[count++] = extent.ptr();
  count = std::max<std::size_t>(count, 1);  // With no extents, the empty tuple stays.
  arguments[count] = dtype.ptr();
  arguments[count + 1] = device.ptr();
  return checked(PyObject_Vectorcall(torch().empty.ptr(), arguments.data(), count,
                                     torch().empty_keywords.ptr()));
}

}  // namespace

void register_torch(nb::handle adapter_module) {
  auto found = std::make_unique<const Torch>(Torch{nb::borrow(adapter_module)});
  if (found->dlpack != nullptr) registered = found.release();
}

bool is_exact_tensor(nb::handle object) {
  return registered != nullptr &&
         (object.type().is(torch().tensor_type) || object.type().is(torch().parameter_type));
}

std::optional<Handle> borrow_plain_tensor(nb::handle object, Access access) {
  std::optional<Handle> handle = borrow_memory_of(object);
  if (handle && !is_plain(object, handle->array, access)) handle.reset();
  // Lets autograd notice that a tensor which it saved has changed.
  if (handle && access == Access::write) torch().increment_version(object);
  return handle;
}

Handle allocate_tensor(const Handle& like, DType dtype, const Dims& shape) {
  try {
    const nb::object tensor =
        call_empty(like, torch().dtypes[static_cast<std::size_t>(dtype)], shape);
    if (std::optional<Handle> handle = borrow_memory_of(tensor)) return std::move(*handle);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_RuntimeError)) throw;
  }
  // The adapter tells exhaustion from other errors, and an empty tensor from a fake one.
  const nb::object adapter = torch().adapter.attr("TorchAdapter")(like.owner);
  return nb::cast<Handle>(adapter.attr("allocate")(to_numpy_dtype(dtype), to_tuple(shape)));
}

Context torch_context(Device device) {
  Context context;
  if (device.is_cuda()) {
    const nb::object stream = torch().current_stream.get(torch().internals)(device.index());
    context.stream = to_pointer(nb::cast<std::uintptr_t>(stream));
  } else {
    context.threads = nb::cast<int>(torch().thread_limit.call(torch().adapter));
  }
  return context;
}

}  // namespace matstack::python
