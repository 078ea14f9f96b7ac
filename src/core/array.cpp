#include "core/array.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack::detail {
namespace {

Dims scaled(Dims dims, std::int64_t factor) {
  for (int axis = 0; axis < dims.size(); ++axis) dims[axis] *= factor;
  return dims;
}

Dims inserted(const Dims& dims, int position, std::int64_t value) {
  Dims result = dims;
  result.push_back(value);
  for (int axis = dims.size(); axis > position; --axis) std::swap(result[axis], result[axis - 1]);
  return result;
}

struct AddressRange {
  std::intptr_t begin;
  std::intptr_t end;
};

/// The bytes that hold the real parts (0) or the imaginary parts (1), which may be separate
/// allocations.
AddressRange address_range(const Array& array, int part) {
  std::int64_t low = part * array.imag_offset;
  std::int64_t high = low;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const std::int64_t reach = (array.shape[axis] - 1) * array.strides[axis];
    (reach < 0 ? low : high) += reach;
  }
  const auto origin = reinterpret_cast<std::intptr_t>(array.data);
  const auto bytes = static_cast<std::intptr_t>(scalar_size(array.dtype));
  return {origin + low * bytes, origin + (high + 1) * bytes};
}

}  // namespace

Array Array::of(const View& view) {
  return {.data = const_cast<void*>(view.raw_data()),
          .dtype = view.dtype(),
          .device = view.device(),
          .shape = view.shape(),
          .strides = scaled(view.strides(), parts_of(view.dtype())),
          .imag_offset = parts_of(view.dtype()) - 1,
          .conjugate = view.is_conjugated()};
}

Array Array::contiguous(void* data, DType dtype, const Dims& shape, Device device) {
  return {.data = data,
          .dtype = dtype,
          .device = device,
          .shape = shape,
          .strides = scaled(contiguous_strides(shape), parts_of(dtype)),
          .imag_offset = parts_of(dtype) - 1};
}

bool Array::empty() const { return std::ranges::find(shape, 0) != shape.end(); }

bool Array::is_contiguous() const {
  std::int64_t expected = parts_of(dtype);
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return !is_complex(dtype) || (imag_offset == 1 && !conjugate);
}

Dims Array::batch_shape() const { return Dims(std::span(shape.begin(), shape.end() - 2)); }

Array Array::transposed() const {
  Array result = *this;
  if (rank() >= 2) {
    std::swap(result.shape[-2], result.shape[-1]);
    std::swap(result.strides[-2], result.strides[-1]);
  }
  return result;
}

Array Array::conjugated() const {
  Array result = *this;
  result.conjugate = is_complex(dtype) && !conjugate;
  return result;
}

Array Array::narrowed(int axis, std::int64_t first, std::int64_t count) const {
  Array result = *this;
  result.data = static_cast<char*>(data) +
                first * strides[axis] * static_cast<std::int64_t>(scalar_size(dtype));
  result.shape[axis] = count;
  return result;
}

Array Array::with_axis(int axes_after, std::int64_t extent, std::int64_t stride) const {
  Array result = *this;
  result.shape = inserted(shape, rank() - axes_after, extent);
  result.strides = inserted(strides, rank() - axes_after, stride);
  return result;
}

Array Array::distinct_matrices() const {
  Array result = *this;
  for (int axis = 0; axis < rank() - 2; ++axis) {
    if (strides[axis] == 0) result.shape[axis] = std::min<std::int64_t>(shape[axis], 1);
  }
  return result;
}

std::int64_t element_count(const Dims& shape) {
  // Leaves room to count the bytes of the widest type.
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max() / 16;
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    throw ArgumentError("shape " + to_string(shape) + " has a negative extent");
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count) || count > kMost) {
      throw OutOfMemoryError("out of memory: shape " + to_string(shape) + " cannot be addressed");
    }
  }
  return count;
}

Dims contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  std::int64_t stride = element_count(shape) > 0 ? 1 : 0;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Dims concatenate(const Dims& first, const Dims& second) {
  Dims result = first;
  for (const std::int64_t value : second) result.push_back(value);
  return result;
}

std::optional<Dims> broadcast(const Dims& first, const Dims& second) {
  const bool first_is_longer = first.size() >= second.size();
  Dims result = first_is_longer ? first : second;
  const Dims& shorter = first_is_longer ? second : first;
  for (int axis = -shorter.size(); axis < 0; ++axis) {
    if (result[axis] == 1) {
      result[axis] = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != result[axis]) {
      return std::nullopt;
    }
  }
  return result;
}

bool may_overlap(const Array& first, const Array& second) {
  if (first.empty() || second.empty() || first.device != second.device) return false;
  for (int first_part = 0; first_part < parts_of(first.dtype); ++first_part) {
    const AddressRange one = address_range(first, first_part);
    for (int second_part = 0; second_part < parts_of(second.dtype); ++second_part) {
      const AddressRange other = address_range(second, second_part);
      if (one.begin < other.end && other.begin < one.end) return true;
    }
  }
  return false;
}

bool may_overlap_itself(const Array& array) {
  if (array.empty() || array.is_contiguous()) return false;
  // Elements are distinct if each axis steps over everything that the shorter steps reach.
  const Array scalars = is_complex(array.dtype) ? array.with_axis(0, 2, array.imag_offset) : array;
  for (int axis = 0; axis < scalars.rank(); ++axis) {
    const std::int64_t step = std::abs(scalars.strides[axis]);
    std::int64_t reach = 0;
    for (int other = 0; other < scalars.rank(); ++other) {
      const std::int64_t other_step = std::abs(scalars.strides[other]);
      if (other != axis && other_step <= step) reach += other_step * (scalars.shape[other] - 1);
    }
    if (scalars.shape[axis] > 1 && step <= reach) return true;
  }
  return false;
}

}  // namespace matstack::detail
