// Checks the arguments of a toolkit function, and makes its results.
#pragma once

#include <string>

#include "frontend/checks.h"
#include "matstack/tensor.h"
#include "matstack/toolkit/number.h"
#include "toolkit/elements.h"
#include "toolkit/kinds.h"

namespace matstack::detail::toolkit {

/// An input of an engine.
struct Argument {
  enum class Source { memory, constant, positions };

  Argument(const Array& given) : array(given), source(Source::memory) {}
  Argument(const MutableView& given) : Argument(Array::of(given)) {}
  Argument(DType dtype, Constant value) : constant(value), source(Source::constant) {
    array.dtype = dtype;
  }
  /// The offset in scalars of each element of `given`, as an int64.
  static Argument positions_in(const Array& given);

  /// For a constant, only its `dtype` is set.
  Array array;
  Constant constant;
  Source source;
};

/// The type in which a Number holds its value.
DType dtype_of_number(const Number& number);
/// The value for an error message, with six significant digits.
std::string text_of(double value);

/// One call of a toolkit function.
class Request : public Checks {
 public:
  using Checks::Checks;

  Array input(const char* name, const View& view, Kinds kinds = kAnyKind);
  /// An array must have the type, and a number must fit it.
  Argument argument(const char* name, const ArrayOrNumber& given, DType dtype);
  Array output(const char* name, const MutableView& view);

  void require_kind(const char* name, DType dtype, Kinds kinds) const;
  void require_matrices(const char* name, const Array& array) const;
  /// Checks an axis, which may count from the end, and returns it counted from 0.
  [[nodiscard]] int axis(int given, const Dims& shape) const;
  [[nodiscard]] Dims broadcast_with(const Dims& shape, const char* name, const Array& array) const;
  void require_fit(const char* name, const Array& array, const Dims& shape) const;

  [[nodiscard]] Tensor make(DType dtype, const Dims& shape) const;
};

}  // namespace matstack::detail::toolkit
