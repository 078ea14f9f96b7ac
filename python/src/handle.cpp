#include "handle.h"

#include <cstdint>
#include <span>

#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack::python {
namespace {

DType complex_of_parts(DType parts) {
  if (parts != DType::float32 && parts != DType::float64) {
    throw TypeError("expected parts of float32 or float64, got " + to_string(parts));
  }
  return detail::complex_dtype(parts);
}

}  // namespace

Dims to_dims(const nb::tuple& values) {
  Dims dims;
  for (const nb::handle value : values) dims.push_back(nb::cast<std::int64_t>(value));
  return dims;
}

nb::tuple to_tuple(const Dims& dims) {
  auto values = nb::steal<nb::tuple>(PyTuple_New(dims.size()));
  if (!values.is_valid()) throw nb::python_error();
  for (int axis = 0; axis < dims.size(); ++axis) {
    NB_TUPLE_SET_ITEM(values.ptr(), axis, nb::int_(dims[axis]).release().ptr());
  }
  return values;
}

Handle as_interleaved(const Handle& reals) {
  const Array& parts = reals.array;
  if (parts.rank() == 0 || parts.shape[-1] != 2) {
    throw ArgumentError("expected a last axis of 2, got shape " + to_string(parts.shape));
  }
  Handle result = reals;
  result.array.dtype = complex_of_parts(parts.dtype);
  result.array.shape = Dims(std::span(parts.shape.begin(), parts.shape.end() - 1));
  result.array.strides = Dims(std::span(parts.strides.begin(), parts.strides.end() - 1));
  result.array.imag_offset = parts.strides[-1];
  return result;
}

std::optional<Handle> as_planar(const Handle& real, const Handle& imag) {
  const Array& first = real.array;
  const Array& second = imag.array;
  if (first.dtype != second.dtype) {
    throw TypeError("expected parts of one type, got " + to_string(first.dtype) + " and " +
                    to_string(second.dtype));
  }
  if (first.shape != second.shape) {
    throw ArgumentError("expected parts of one shape, got " + to_string(first.shape) + " and " +
                        to_string(second.shape));
  }
  if (first.device != second.device) {
    throw ArgumentError("expected parts on one device, got " + to_string(first.device) + " and " +
                        to_string(second.device));
  }
  for (int axis = 0; axis < first.rank() && !first.empty(); ++axis) {
    if (first.shape[axis] > 1 && first.strides[axis] != second.strides[axis]) return std::nullopt;
  }
  const std::intptr_t bytes_apart =
      reinterpret_cast<std::intptr_t>(second.data) - reinterpret_cast<std::intptr_t>(first.data);
  Handle result{nb::make_tuple(real.owner, imag.owner), first};
  result.array.dtype = complex_of_parts(first.dtype);
  result.array.imag_offset =
      bytes_apart / static_cast<std::intptr_t>(detail::scalar_size(first.dtype));
  return result;
}

}  // namespace matstack::python
