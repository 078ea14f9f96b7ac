#include "toolkit/request.h"

#include <algorithm>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "matstack/error.h"
#include "toolkit/functions/basics.h"

namespace matstack::detail::toolkit {
namespace {

/// The engines add two axes, to pass an array as a stack of matrices, and the core allows 32.
constexpr int kMostAxes = 30;

std::string names_of(Kinds kinds) {
  std::vector<std::string> names;
  for (const DType dtype : {DType::boolean, DType::int32, DType::int64, DType::float32,
                            DType::float64, DType::complex64, DType::complex128}) {
    if ((kind_of(dtype) & kinds) != 0) names.push_back(to_string(dtype));
  }
  std::string text = names.front();
  for (std::size_t i = 1; i < names.size(); ++i) {
    text += (i + 1 == names.size() ? " or " : ", ") + names[i];
  }
  return text;
}

/// Nothing if the type cannot hold the number.
std::optional<Constant> constant_of(const Number& number, DType dtype) {
  std::optional<Constant> result;
  const auto take = [&]<class From>(From value) {
    detail::visit(dtype, [&]<class To>(std::type_identity<To>) {
      if constexpr (std::is_same_v<From, std::int64_t> && std::is_same_v<To, std::int32_t>) {
        if (!std::in_range<To>(value)) return;
      }
      if constexpr (kKind<From> <= kKind<To>) result = Constant::of(convert<To>(value));
    });
  };
  const auto with_value = [&]<class Value>(Value value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      take(value);
    } else {
      take(from_math<Complex<double>>(value));
    }
  };
  std::visit(with_value, number.value());
  return result;
}

}  // namespace

Argument Argument::positions_in(const Array& given) {
  Argument result(given);
  // With elements of one byte, the distance by which Slicer moves the pointer is the offset itself.
  result.array.dtype = DType::boolean;
  result.source = Source::positions;
  return result;
}

DType dtype_of_number(const Number& number) {
  return std::visit([]<class T>(T) { return dtype_of<T>(); }, number.value());
}

std::string text_of(double value) { return (std::ostringstream() << value).str(); }

Array Request::input(const char* name, const View& view, Kinds kinds) {
  const Array array = Array::of(view);
  require_kind(name, array.dtype, kinds);
  if (array.rank() > kMostAxes) {
    reject_shape(name, array, "at most " + std::to_string(kMostAxes) + " axes");
  }
  require_addressable(name, array);
  return array;
}

Argument Request::argument(const char* name, const ArrayOrNumber& given, DType dtype) {
  if (const View* const view = given.array()) {
    const Array array = input(name, *view);
    if (array.dtype != dtype) reject_dtype(name, array, to_string(dtype) + ". Use cast");
    return array;
  }
  if (const auto constant = constant_of(*given.number(), dtype)) return {dtype, *constant};
  std::ostringstream message;
  message << function() << ": " << name << " is the " << to_string(dtype_of_number(*given.number()))
          << " number ";
  std::visit([&](auto value) { message << value; }, given.number()->value());
  message << ", expected one that " << to_string(dtype) << " can hold";
  throw TypeError(message.str());
}

Array Request::output(const char* name, const MutableView& view) {
  const Array array = input(name, view);
  require_writable(name, array);
  return array;
}

void Request::require_kind(const char* name, DType dtype, Kinds kinds) const {
  if ((kind_of(dtype) & kinds) != 0) return;
  Array described;
  described.dtype = dtype;
  reject_dtype(name, described, names_of(kinds));
}

void Request::require_matrices(const char* name, const Array& array) const {
  if (array.rank() < 2) reject_shape(name, array, "at least 2 axes, (..., rows, columns)");
}

int Request::axis(int given, const Dims& shape) const {
  if (given < -shape.size() || given >= shape.size()) {
    reject("axis is " + std::to_string(given) + ", expected one of the " +
           std::to_string(shape.size()) + " axes of shape " + to_string(shape));
  }
  return given < 0 ? given + shape.size() : given;
}

Dims Request::broadcast_with(const Dims& shape, const char* name, const Array& array) const {
  const std::optional<Dims> common = broadcast(shape, array.shape);
  if (!common) reject_shape(name, array, "one that broadcasts with " + to_string(shape));
  return *common;
}

void Request::require_fit(const char* name, const Array& array, const Dims& shape) const {
  const std::optional<Dims> common = broadcast(shape, array.shape);
  if (!common || *common != shape) {
    reject_shape(name, array, "one that broadcasts to " + to_string(shape));
  }
}

Tensor Request::make(DType dtype, const Dims& shape) const {
  if (shape.size() > kMostAxes || std::ranges::any_of(shape, [](auto n) { return n < 0; })) {
    reject("shape is " + to_string(shape) + ", expected at most " + std::to_string(kMostAxes) +
           " extents, none negative");
  }
  std::optional<Tensor> result;
  naming_function([&] { result.emplace(dtype, shape, execution().device, execution().context); });
  return *result;
}

}  // namespace matstack::detail::toolkit
