#include "toolkit/layout.h"

#include <utility>

#include "core/dtype.h"

namespace matstack::detail::toolkit {

Dims without_axis(const Dims& dims, int axis) {
  Dims result;
  for (int other = 0; other < dims.size(); ++other) {
    if (other != axis) result.push_back(dims[other]);
  }
  return result;
}

Array stretched(const Array& array, const Dims& shape) {
  Array result = array;
  result.shape = result.strides = shape;
  for (int axis = -shape.size(); axis < 0; ++axis) {
    const bool own = axis >= -array.rank() && array.shape[axis] != 1;
    result.strides[axis] = own ? array.strides[axis] : 0;
  }
  return result;
}

std::optional<Array> reshaped(const Array& array, const Dims& shape) {
  Array result = array;
  result.shape = result.strides = shape;
  if (array.empty())
    return stretched(Array::contiguous(array.data, array.dtype, {}, array.device), shape);
  // From the last axis back, `room` evenly spaced elements are yet to be given to new axes.
  std::int64_t room = 1;
  std::int64_t stride = parts_of(array.dtype);
  int old = array.rank();
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    while (room % shape[axis] != 0) {
      if (array.shape[--old] == 1) continue;
      if (room == 1) stride = array.strides[old];
      if (array.strides[old] != stride * room) return std::nullopt;
      room *= array.shape[old];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    room /= shape[axis];
  }
  return result;
}

Array with_axis_last(const Array& array, int axis) {
  Array result = array;
  for (; axis + 1 < array.rank(); ++axis) {
    std::swap(result.shape[axis], result.shape[axis + 1]);
    std::swap(result.strides[axis], result.strides[axis + 1]);
  }
  return result;
}

Array laid_along(const Array& array, int axis, int rank) {
  if (array.rank() != 1) return array;
  Array result = array;
  while (result.rank() < rank - axis) result = result.with_axis(0);
  while (result.rank() < rank) result = result.with_axis(result.rank());
  return result;
}

}  // namespace matstack::detail::toolkit
