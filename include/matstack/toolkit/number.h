// Plain numbers as arguments.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <utility>
#include <variant>

#include "matstack/view.h"

namespace matstack {

/// Any C++ number. It takes the element type of the arrays beside it, but never loses its kind: 0.5
/// is an error beside integers, and so is a complex number beside real ones.
class Number {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::complex<double>>;

  template <std::integral T>
  Number(T value) {
    if constexpr (std::same_as<T, bool>) {
      value_ = value;
    } else if (std::in_range<std::int64_t>(+value)) {
      value_ = static_cast<std::int64_t>(value);
    } else {
      value_ = static_cast<double>(value);
    }
  }
  template <std::floating_point T>
  Number(T value) : value_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Number(std::complex<T> value) : value_(std::complex<double>(value)) {}

  [[nodiscard]] const Value& value() const { return value_; }

 private:
  Value value_;
};

/// An argument that may be either. It borrows the array.
class ArrayOrNumber {
 public:
  ArrayOrNumber(const View& array) : value_(array) {}
  ArrayOrNumber(const MutableView& array) : value_(array.view()) {}
  template <std::convertible_to<Number> T>
  ArrayOrNumber(const T& number) : value_(Number(number)) {}

  /// One of these is null.
  [[nodiscard]] const View* array() const { return std::get_if<View>(&value_); }
  [[nodiscard]] const Number* number() const { return std::get_if<Number>(&value_); }

 private:
  std::variant<View, Number> value_;
};

}  // namespace matstack
