#include "frontend/copy.h"

#include "core/scratch.h"
#include "frontend/device.h"
#include "frontend/dispatch.h"
#include "matstack/error.h"
#include "matstack/tensor.h"

namespace matstack {
namespace detail {
namespace {

Array with_two_axes(const Array& array) {
  return array.rank() >= 2 ? array : with_two_axes(array.with_axis(array.rank()));
}

void copy_by_way_of(Device device, const Array& from, const Array& to, const Context& context) {
  const Scratch between(from.dtype, from.shape, {device, context});
  copy_array(from, between.array(), context);
  copy_array(between.array(), to, context);
}

}  // namespace

void copy_array(const Array& from, const Array& to, const Context& context) {
  if (to.empty()) return;
  if (from.device == to.device) {
    if (may_overlap(from, to)) return copy_by_way_of(from.device, from, to, context);
    return copy_matrices({from.device, context}, with_two_axes(from), with_two_axes(to));
  }
  if (!from.is_contiguous()) return copy_by_way_of(from.device, from, to, context);
  if (!to.is_contiguous()) return copy_by_way_of(to.device, from, to, context);
  if constexpr (kWithCuda) {
    const auto bytes = static_cast<std::size_t>(element_count(to.shape)) * size_of(to.dtype);
    const Device gpu = from.device.is_cuda() ? from.device : to.device;
    cuda::copy_bytes(to.data, from.data, bytes, {gpu, context});
  }
}

}  // namespace detail

void copy(const View& from, const MutableView& to, const Context& context) {
  detail::require_usable(from.device(), "copy");
  detail::require_usable(to.device(), "copy");
  const auto mismatch = [](const char* verb, const auto& given, const auto& wanted) {
    return std::string("copy: to ") + verb + " " + to_string(given) + ", expected " +
           to_string(wanted);
  };
  if (from.dtype() != to.dtype()) throw TypeError(mismatch("has type", to.dtype(), from.dtype()));
  if (from.shape() != to.shape()) {
    throw ArgumentError(mismatch("has shape", to.shape(), from.shape()));
  }
  if (from.device().is_cuda() && to.device().is_cuda() && from.device() != to.device()) {
    throw ArgumentError(mismatch("is on", to.device(), from.device()) + " or cpu");
  }
  const auto target = detail::Array::of(to);
  if (detail::may_overlap_itself(target)) {
    throw ArgumentError("copy: to has overlapping strides, expected memory for each element");
  }
  detail::copy_array(detail::Array::of(from), target, context);
}

}  // namespace matstack
