// The functions of shaping.h that copy nothing.
#include <algorithm>
#include <bitset>

#include "matstack/toolkit/shaping.h"
#include "toolkit/layout.h"
#include "toolkit/request.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

/// `part`, which lies in the memory of `a`, as the same kind of array.
template <class A>
A like(const A& a, const Array& part) {
  Dims strides = part.strides;
  for (int axis = 0; axis < part.rank(); ++axis) strides[axis] /= detail::parts_of(part.dtype);
  const MutableView view(part.data, part.dtype, part.shape, strides, part.device);
  if constexpr (std::same_as<A, View>) {
    return a.is_conjugated() ? view.view().conjugated() : view.view();
  } else {
    A result = a;
    static_cast<MutableView&>(result) = view;
    return result;
  }
}

Array dropping_axis(Array array, int axis) {
  array.shape = without_axis(array.shape, axis);
  array.strides = without_axis(array.strides, axis);
  return array;
}

/// An empty array has no memory to point into.
Array part_along(const Array& array, int axis, std::int64_t first, std::int64_t count) {
  return array.narrowed(axis, count == 0 || array.empty() ? 0 : first, count);
}

Array reshape_of(const Array& array, const Dims& given) {
  const Request request("reshape", {});
  const std::int64_t size = detail::element_count(array.shape);
  Dims shape = given;
  const int free = static_cast<int>(std::ranges::find(given, -1) - given.begin());
  if (free < shape.size()) shape[free] = 1;
  const bool valid = std::ranges::all_of(shape, [](std::int64_t extent) { return extent >= 0; });
  if (valid && free < shape.size()) {
    shape[free] = size / std::max<std::int64_t>(detail::element_count(shape), 1);
  }
  if (!valid || detail::element_count(shape) != size) {
    request.reject("shape is " + to_string(given) + ", expected one with the " +
                   std::to_string(size) + " elements of " + to_string(array.shape));
  }
  const std::optional<Array> result = reshaped(array, shape);
  if (!result) {
    request.reject("the strides of a allow no view of shape " + to_string(shape) +
                   ". Reshape a copy, such as cast(a, a.dtype())");
  }
  return *result;
}

Array permutation_of(const Array& array, const Dims& axes) {
  Array result = array;
  std::bitset<64> used;
  for (int i = 0; i < axes.size() && axes.size() == array.rank(); ++i) {
    const std::int64_t axis = axes[i] < 0 ? axes[i] + array.rank() : axes[i];
    if (axis < 0 || axis >= array.rank()) break;
    used.set(axis);
    result.shape[i] = array.shape[static_cast<int>(axis)];
    result.strides[i] = array.strides[static_cast<int>(axis)];
  }
  if (axes.size() != array.rank() || static_cast<int>(used.count()) != array.rank()) {
    Request("permute", {})
        .reject("axes are " + to_string(axes) + ", expected each axis of shape " +
                to_string(array.shape) + " once");
  }
  return result;
}

Array slice_of(const Array& array, int given_axis, const Range& range) {
  const Request request("slice", {});
  const int axis = request.axis(given_axis, array.shape);
  if (range.step == 0) request.reject("step is 0, expected any other");
  const std::int64_t extent = array.shape[axis];
  const std::int64_t step = std::clamp(range.step, -extent - 1, extent + 1);
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = low + extent;
  const auto place = [&](std::int64_t end) {
    return std::clamp(end < 0 ? end + extent : end, low, high);
  };
  const std::int64_t start = range.start ? place(*range.start) : step > 0 ? low : high;
  const std::int64_t stop = range.stop ? place(*range.stop) : step > 0 ? high : low;
  const std::int64_t count = (stop - start + step - (step > 0 ? 1 : -1)) / step;
  Array result = part_along(array, axis, start, std::max<std::int64_t>(count, 0));
  result.strides[axis] *= step;
  return result;
}

Array position_of(const Array& array, int given_axis, std::int64_t index) {
  const Request request("at", {});
  const int axis = request.axis(given_axis, array.shape);
  const std::int64_t extent = array.shape[axis];
  if (index < -extent || index >= extent) {
    request.reject("index is " + std::to_string(index) + ", expected one within axis " +
                   std::to_string(axis) + " of shape " + to_string(array.shape));
  }
  return dropping_axis(part_along(array, axis, index < 0 ? index + extent : index, 1), axis);
}

Array diagonal_of(const Array& array, std::int64_t offset) {
  Request("diagonal", {}).require_matrices("a", array);
  const std::int64_t top = -std::clamp<std::int64_t>(offset, -array.rows(), 0);
  const std::int64_t left = std::clamp<std::int64_t>(offset, 0, array.cols());
  const std::int64_t count = std::min(array.rows() - top, array.cols() - left);
  Array result = part_along(part_along(array, -2, top, count), -1, left, count);
  result.strides[-2] += result.strides[-1];
  return dropping_axis(result, array.rank() - 1);
}

}  // namespace

template <detail::AnyArray A>
A reshape(const A& a, const Dims& shape) {
  return like(a, reshape_of(Array::of(a), shape));
}

template <detail::AnyArray A>
A permute(const A& a, const Dims& axes) {
  return like(a, permutation_of(Array::of(a), axes));
}

template <detail::AnyArray A>
A transpose(const A& a) {
  Request("transpose", {}).require_matrices("a", Array::of(a));
  return like(a, Array::of(a).transposed());
}

template <detail::AnyArray A>
A slice(const A& a, int axis, const Range& range) {
  return like(a, slice_of(Array::of(a), axis, range));
}

template <detail::AnyArray A>
A at(const A& a, int axis, std::int64_t index) {
  return like(a, position_of(Array::of(a), axis, index));
}

template <detail::AnyArray A>
A diagonal(const A& a, std::int64_t offset) {
  return like(a, diagonal_of(Array::of(a), offset));
}

View broadcast_to(const View& a, const Dims& shape) {
  Request("broadcast_to", {}).require_fit("a", Array::of(a), shape);
  return like(a, stretched(Array::of(a), shape));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define MATSTACK_INSTANTIATE(A)                  \
  template A reshape(const A&, const Dims&);     \
  template A permute(const A&, const Dims&);     \
  template A transpose(const A&);                \
  template A slice(const A&, int, const Range&); \
  template A at(const A&, int, std::int64_t);    \
  template A diagonal(const A&, std::int64_t)
// NOLINTEND(bugprone-macro-parentheses)
MATSTACK_INSTANTIATE(View);
MATSTACK_INSTANTIATE(MutableView);
MATSTACK_INSTANTIATE(Tensor);

}  // namespace matstack
