#include "toolkit/dense.h"

#include <cmath>

namespace matstack::test {
namespace {

template <class Visitor>
void visit(DType dtype, const Visitor& visitor) {
  [&]<class... T>(std::tuple<T...>) {
    ((dtype == dtype_of<T>() ? visitor(T{}) : void()), ...);
  }(std::tuple<bool, std::int32_t, std::int64_t, float, double, std::complex<float>, Value>{});
}

}  // namespace

bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }
bool is_floating(DType dtype) { return epsilon_of(dtype) > 0; }

double epsilon_of(DType dtype) {
  if (dtype == DType::float32 || dtype == DType::complex64) return 0x1p-23;
  return dtype == DType::float64 || dtype == DType::complex128 ? 0x1p-52 : 0;
}

Values values_of(const View& array) {
  const Tensor host(array, Device::cpu());
  Values values(host.size());
  visit(array.dtype(), [&]<class T>(T) {
    const T* data = host.data<T>();
    for (Value& value : values) value = Value(*data++);
  });
  return values;
}

Tensor tensor_of(const Values& values, DType dtype, const Dims& shape, Device device) {
  const Tensor host(dtype, shape);
  EXPECT_EQ(host.size(), std::ssize(values));
  visit(dtype, [&]<class T>(T) {
    T* data = host.data<T>();
    for (const Value value : values) {
      if constexpr (std::is_arithmetic_v<T>) {
        *data++ = static_cast<T>(value.real());
      } else {
        *data++ = T(value);
      }
    }
  });
  return {host, device};
}

Tensor small_numbers(DType dtype, const Dims& shape, Device device) {
  static std::minstd_rand engine;
  const unsigned range = dtype == DType::boolean ? 2 : 19;
  const auto next = [&] {
    return static_cast<int>(engine() % range) - static_cast<int>(range - 1) / 2;
  };
  Values values(Tensor(DType::boolean, shape).size());
  for (Value& value : values) value = Value(next(), next());
  return tensor_of(values, dtype, shape, device);
}

testing::AssertionResult holds(const View& array, const Dims& shape, const Values& expected,
                               double tolerance) {
  if (array.shape() != shape || array.size() != std::ssize(expected)) {
    return testing::AssertionFailure() << "the shape is " << to_string(array.shape());
  }
  const Values actual = values_of(array);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i]) continue;
    const double size = std::abs(expected[i]);
    if (std::isnan(size) && std::isnan(std::abs(actual[i]))) continue;
    if (std::isfinite(size) && std::abs(actual[i] - expected[i]) <= tolerance * size) continue;
    return testing::AssertionFailure() << std::setprecision(17) << "element " << i << " is "
                                       << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

std::vector<std::vector<std::size_t>> lines_of(const Dims& shape, int axis) {
  std::size_t outer = 1;
  std::size_t inner = 1;
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis) (other < axis ? outer : inner) *= shape[other];
  }
  std::vector<std::vector<std::size_t>> lines(outer * inner, std::vector<std::size_t>(shape[axis]));
  for (std::size_t line = 0; line < lines.size(); ++line) {
    std::size_t place = line / inner * shape[axis] * inner + line % inner;
    for (std::size_t& next : lines[line]) next = std::exchange(place, place + inner);
  }
  return lines;
}

std::vector<Dims> engine_shapes() {
  return {{1},       {70'001},   {3, 5, 7},  {37, 2},     {19, 3},
          {2100, 4}, {1100, 33}, {17, 2100}, {2, 16'500}, {17, 1, 3, 40}};
}

std::vector<Dims> team_shapes() { return {{2, 8300}, {8300, 2}, {19, 3}, {5, 70}}; }

}  // namespace matstack::test
