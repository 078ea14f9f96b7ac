#include "matstack/types.h"

#include <algorithm>

#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack {

std::size_t size_of(DType dtype) {
  return detail::scalar_size(dtype) * static_cast<std::size_t>(detail::parts_of(dtype));
}

Dims::Dims(std::initializer_list<Integer> values) {
  for (const Integer integer : values) push_back(integer.value);
}

Dims::Dims(std::span<const std::int64_t> values) {
  for (const std::int64_t value : values) push_back(value);
}

void Dims::push_back(std::int64_t value) {
  if (size_ == std::ssize(values_)) {
    throw ArgumentError("an array can have at most " + std::to_string(values_.size()) + " axes");
  }
  values_[position(size_++)] = value;
}

bool Dims::operator==(const Dims& other) const { return std::ranges::equal(*this, other); }

std::string to_string(DType dtype) {
  switch (dtype) {
    case DType::float32:
      return "float32";
    case DType::float64:
      return "float64";
    case DType::complex64:
      return "complex64";
    case DType::complex128:
      return "complex128";
    case DType::int32:
      return "int32";
    case DType::int64:
      return "int64";
    case DType::boolean:
      return "boolean";
  }
  return "an unknown type";
}

std::string to_string(Device device) {
  return device.is_cuda() ? "cuda:" + std::to_string(device.index()) : "cpu";
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) text += ", ";
    text += std::to_string(dims[axis]);
  }
  return text + (dims.size() == 1 ? ",)" : ")");
}

}  // namespace matstack
