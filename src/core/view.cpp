#include "matstack/view.h"

#include <utility>

#include "core/array.h"
#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack {

View::View(const void* data, DType dtype, const Dims& shape, Device device)
    : View(data, dtype, shape, detail::contiguous_strides(shape), device) {}

View::View(const void* data, DType dtype, const Dims& shape, const Dims& strides, Device device)
    : data_(data), shape_(shape), strides_(strides), device_(device), dtype_(dtype) {
  if (strides.size() != shape.size()) {
    throw ArgumentError("View: strides are " + to_string(strides) +
                        ", expected one for each axis of shape " + to_string(shape));
  }
  if (size() > 0 && data == nullptr) {
    throw ArgumentError("View: data is null, expected memory for shape " + to_string(shape));
  }
}

std::int64_t View::size() const { return detail::element_count(shape_); }

View View::transposed() const {
  if (rank() < 2) {
    throw ArgumentError("transposed: the view has shape " + to_string(shape_) +
                        ", expected at least 2 axes");
  }
  View result = *this;
  std::swap(result.shape_[-2], result.shape_[-1]);
  std::swap(result.strides_[-2], result.strides_[-1]);
  return result;
}

View View::conjugated() const {
  View result = *this;
  result.conjugated_ = detail::is_complex(dtype_) && !conjugated_;
  return result;
}

void View::require_dtype(DType wanted) const {
  if (wanted != dtype_) {
    throw TypeError("data: the array holds " + to_string(dtype_) + ", not " + to_string(wanted));
  }
}

const void* View::address_of(DType wanted, const Dims& index) const {
  if (wanted != dtype_) {
    throw TypeError("element: the array holds " + to_string(dtype_) + ", not " + to_string(wanted));
  }
  if (device_.is_cuda()) {
    throw ArgumentError("element: the array is on " + to_string(device_) + ", expected cpu");
  }
  const auto reject = [&] {
    throw ArgumentError("element: the index is " + to_string(index) +
                        ", expected one within shape " + to_string(shape_));
  };
  if (index.size() != rank()) reject();
  std::int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    const std::int64_t at = index[axis] < 0 ? index[axis] + shape_[axis] : index[axis];
    if (at < 0 || at >= shape_[axis]) reject();
    offset += at * strides_[axis];
  }
  return static_cast<const char*>(data_) + offset * static_cast<std::int64_t>(size_of(dtype_));
}

}  // namespace matstack
