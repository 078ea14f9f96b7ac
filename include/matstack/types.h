// Element types, devices and shapes.
#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>

namespace matstack {

/// Linear algebra takes the first four. The rest are for statuses, indices and the toolkit.
enum class DType : std::uint8_t { float32, float64, complex64, complex128, int32, int64, boolean };

/// The DType of a C++ element type.
template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::complex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::complex128;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return DType::int32;
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return DType::int64;
  } else {
    static_assert(std::is_same_v<T, bool>, "matstack has no such element type");
    return DType::boolean;
  }
}

/// Bytes in one element.
std::size_t size_of(DType dtype);

/// Where an array's memory is.
class Device {
 public:
  static constexpr Device cpu() { return {Kind::cpu, 0}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }

  [[nodiscard]] constexpr bool is_cuda() const { return kind_ == Kind::cuda; }
  [[nodiscard]] constexpr int index() const { return index_; }
  bool operator==(const Device&) const = default;

 private:
  /// Not a bool, or strides such as {1, 2} could also mean a Device.
  enum class Kind : std::uint8_t { cpu, cuda };

  constexpr Device(Kind kind, int index) : kind_(kind), index_(index) {}

  Kind kind_;
  int index_;
};

class Dims;

namespace detail {

/// Not part of the API. The least size keeps strings out.
template <class Range>
concept IntegerRange = !std::is_same_v<Range, Dims> && requires(const Range& range) {
  requires std::is_integral_v<std::remove_cvref_t<decltype(*std::begin(range))>>;
  requires sizeof(*std::begin(range)) >= sizeof(int);
};

}  // namespace detail

/// One 64-bit number per axis, for up to 32 axes: a shape, strides or an index. Never allocates.
class Dims {
  /// Lets braces mix integer types, where a list of int64 would refuse a size_t as narrowing.
  struct Integer {
    template <std::convertible_to<std::int64_t> T>
    Integer(T x) requires(std::is_integral_v<T> || std::is_enum_v<T>)
        : value(static_cast<std::int64_t>(x)) {}
    template <class T>
    Integer(const T& x) requires(std::is_class_v<T>and std::convertible_to<const T&, std::int64_t>)
        : value(x) {}

    std::int64_t value;
  };

 public:
  Dims() = default;
  Dims(std::initializer_list<Integer> values);
  explicit Dims(std::span<const std::int64_t> values);
  /// From a std::vector of size_t, say.
  template <detail::IntegerRange Range>
  Dims(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  [[nodiscard]] int size() const { return size_; }
  /// A negative axis counts from the end.
  std::int64_t operator[](int axis) const { return values_[position(axis)]; }
  std::int64_t& operator[](int axis) { return values_[position(axis)]; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + size_; }
  void push_back(std::int64_t value);
  bool operator==(const Dims& other) const;

 private:
  [[nodiscard]] std::size_t position(int axis) const {
    return static_cast<std::size_t>(axis < 0 ? axis + size_ : axis);
  }

  std::array<std::int64_t, 32> values_{};
  int size_ = 0;
};

std::string to_string(DType dtype);
std::string to_string(Device device);
std::string to_string(const Dims& dims);

}  // namespace matstack
