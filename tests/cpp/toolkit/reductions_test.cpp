#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Reductions);

using Reference = std::function<Value(const Values&)>;

/// Checks `reduce(a, axis)` on every engine shape and axis.
void expect_reduction(DType dtype, Device device,
                      const std::function<Tensor(const View&, int)>& reduce,
                      const Reference& reference, double ulps = 1,
                      const std::vector<Dims>& shapes = engine_shapes()) {
  for (const Dims& shape : shapes) {
    const Tensor a = small_numbers(dtype, shape, device);
    const Values values = values_of(a);
    for (int axis = 0; axis < shape.size(); ++axis) {
      Values expected, line;
      for (const auto& places : lines_of(shape, axis)) {
        line.clear();
        for (const std::size_t place : places) line.push_back(values[place]);
        expected.push_back(reference(line));
      }
      ASSERT_TRUE(
          holds(reduce(a, axis), at(a, axis, 0).shape(), expected, ulps * epsilon_of(dtype)))
          << to_string(dtype) << " " << to_string(shape) << " axis " << axis;
    }
  }
}

#define ALONG(name, ...) \
  [&](const View& a, int axis) { return name(a, {.axis = axis, __VA_ARGS__}); }

Value total(const Values& line) { return std::accumulate(line.begin(), line.end(), Value()); }
bool real_less(Value x, Value y) { return x.real() < y.real(); }

double sum_of_powers(const Values& line, Value centre, double p) {
  long double sum = 0;
  for (const Value value : line) sum += std::pow(std::norm(value - centre), p / 2);
  return static_cast<double>(sum);
}

TEST_P(Reductions, Sums) {
  for (const DType dtype : kEveryDType) expect_reduction(dtype, device(), ALONG(sum), total);
  expect_reduction(DType::complex64, device(), ALONG(mean), [](const Values& line) {
    return total(line) / static_cast<double>(line.size());
  });
  expect_reduction(
      DType::complex128, device(),
      [](const View& a, int axis) { return dot(a, a, {.axis = axis}); },
      [](const Values& line) { return sum_of_powers(line, 0, 2); });
}

TEST_P(Reductions, EachKindOfTeam) {
  expect_reduction(DType::complex128, device(), ALONG(sum), total, 1, team_shapes());
}

TEST_P(Reductions, Extremes) {
  const auto least = [](const Values& line) { return std::ranges::min_element(line, real_less); };
  const auto greatest = [](const Values& line) {
    return std::ranges::max_element(line, real_less);
  };
  for (const DType dtype : {DType::boolean, DType::int64, DType::float32}) {
    expect_reduction(
        dtype, device(), ALONG(min), [&](const Values& x) { return *least(x); }, 0);
    expect_reduction(
        dtype, device(), ALONG(argmax),
        [&](const Values& x) { return Value(greatest(x) - x.begin()); }, 0);
  }
  for (const DType dtype : {DType::int32, DType::float64}) {
    expect_reduction(
        dtype, device(), ALONG(max), [&](const Values& x) { return *greatest(x); }, 0);
    expect_reduction(
        dtype, device(), ALONG(argmin),
        [&](const Values& x) { return Value(least(x) - x.begin()); }, 0);
  }
}

TEST_P(Reductions, AnExtremeIsFoundAnywhere) {
  for (const std::int64_t place : {0, 63, 2048, 40'000, 99'999}) {
    for (const double odd : {7.0, kNan}) {
      const Tensor a = full({100'000}, -kInfinity, {.device = device()});
      assign(at(a, 0, place), odd);
      assign(at(a, 0, -1), odd);
      EXPECT_TRUE(holds(max(a), {}, {odd}));
      EXPECT_EQ(item<std::int64_t>(argmax(a)), place);
      EXPECT_EQ(item<std::int64_t>(argmin(-a)), place);
      EXPECT_TRUE(item<bool>(any(a != -kInfinity)));
      EXPECT_FALSE(item<bool>(all(a == -kInfinity)));
    }
  }
  EXPECT_EQ(item<std::int64_t>(argmax(full({5000}, -kInfinity, {.device = device()}))), 0);
}

TEST_P(Reductions, NormsAndVariance) {
  for (const DType dtype : {DType::float32, DType::complex128}) {
    for (const double p : {1.0, 2.0, 3.5}) {
      expect_reduction(
          dtype, device(), ALONG(norm, .p = p),
          [&](const Values& x) { return std::pow(sum_of_powers(x, 0, p), 1 / p); },
          2000 * epsilon_of(DType::float64) / epsilon_of(dtype) + 1);
    }
    expect_reduction(
        dtype, device(), ALONG(variance),
        [](const Values& x) {
          const auto count = static_cast<double>(x.size());
          return sum_of_powers(x, total(x) / count, 2) / count;
        },
        200);
  }
  EXPECT_TRUE(holds(
      variance(tensor({1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16}, {4}), {.correction = 1}), {}, {30}));
  // The worst case for an estimate of the mean from the start of the line.
  const Tensor step = 1e6 + cast(arange(6400, {.device = device()}) < 100, DType::float32);
  EXPECT_TRUE(holds(variance(step), {}, {63.0 / 4096}));
  EXPECT_TRUE(holds(variance(tensor({1.0}, {1}), {.correction = 1}), {}, {kNan}));
}

TEST_P(Reductions, NormsNeitherOverflowNorUnderflow) {
  const std::pair<DType, double> cases[] = {
      {DType::float32, 0x1p124},   {DType::float32, 0x1p-140},     {DType::float64, 0x1p1020},
      {DType::float64, 0x1p-1060}, {DType::complex128, 0x1.2p448}, {DType::float64, 0x1.2p-452}};
  for (const auto& [dtype, scale] : cases) {
    // Few lines are taken in turn, and many side by side.
    for (const std::int64_t lines : {1, 20}) {
      const Tensor line = tensor_of({3 * scale, 0, -4 * scale}, dtype, {3}, device());
      const View a = broadcast_to(line, {lines, 3});
      EXPECT_TRUE(holds(norm(a, {.axis = 1}), {lines}, Values(lines, 5 * scale), 1e-15));
      EXPECT_TRUE(
          holds(norm(a, {.axis = 1, .p = 3}), {lines}, Values(lines, std::cbrt(91) * scale), 1e-3));
      EXPECT_TRUE(holds(norm(a, {.axis = 1, .p = kInfinity}), {lines}, Values(lines, 4 * scale)));
    }
  }
  for (const double p : {0.5, 1.0, 2.0, 3.0, kInfinity}) {
    const Tensor a = tensor({0.0, 0.0, 1e300, kNan, kNan, 0.0, kInfinity, -kInfinity}, {4, 2});
    EXPECT_TRUE(holds(norm(a, {.axis = 1, .p = p}), {4}, {0, kNan, kNan, kInfinity})) << p;
  }
}

TEST_P(Reductions, WholeArraysEmptyLinesAndKeptAxes) {
  const Tensor a = tensor({1.0, 5.0, 3.0, 4.0, 2.0, -6.0}, {2, 3});
  EXPECT_TRUE(holds(argmax(transpose(a)), {}, {2}));
  EXPECT_TRUE(holds(prod(a, {.keepdims = true}), {1, 1}, {-720}));
  EXPECT_TRUE(holds(sum(a, {.axis = -1, .keepdims = true}), {2, 1}, {9, 0}));
  EXPECT_TRUE(holds(dot(a, at(a, 0, 0)), {}, {31}));
  EXPECT_TRUE(holds(variance(transpose(a)), {}, {77.5 / 6}, 1e-15));
  EXPECT_TRUE(holds(sum(at(at(a, 0, 0), 0, 1)), {}, {5}));
  const Tensor empty = zeros({20, 0}, {.device = device()});
  EXPECT_TRUE(holds(sum(empty, {.axis = 1}), {20}, Values(20, 0)));
  EXPECT_TRUE(holds(max(empty, {.axis = 0}), {0}, {}));
  EXPECT_TRUE(
      holds(concatenate({reshape(prod(empty), {1}), reshape(mean(empty), {1})}), {2}, {1, kNan}));
  EXPECT_TRUE(item<bool>(all(empty > 0)));
  EXPECT_EQ(
      item<std::int64_t>(sum(full({4}, INT32_MAX, {.dtype = DType::int32, .device = device()}))),
      4LL * INT32_MAX);
}

TEST_P(Reductions, ALongSumOfFloatsKeepsItsDigits) {
  const Tensor tenth = full({1}, 0.1, {.dtype = DType::float32, .device = device()});
  EXPECT_TRUE(holds(mean(broadcast_to(tenth, {30'000'000})), {}, {0.1F}));
}

TEST_P(Reductions, PairwiseDistances) {
  const Tensor a = small_numbers(DType::complex128, {2, 9, 40}, device());
  const Tensor b = small_numbers(DType::complex128, {5, 40}, device());
  const Values x = values_of(a), y = values_of(b);
  for (const double p : {1.0, 2.0, 3.0}) {
    Values expected(18 * 5);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (int k = 0; k < 40; ++k)
        expected[i] += std::pow(std::abs(x[i / 5 * 40 + k] - y[i % 5 * 40 + k]), p);
      expected[i] = std::pow(expected[i].real(), 1 / p);
    }
    EXPECT_TRUE(holds(pairwise_distances(a, b, {.p = p}), {2, 9, 5}, expected, 1e-14));
  }
  const Tensor far = tensor({1e9, 1e9 + 3, 1e9 + 4, 1e9}, {2, 2});
  EXPECT_TRUE(holds(pairwise_distances(far, far), {2, 2}, {0, 5, 5, 0}));
}

TEST(ReductionThreads, DoNotChangeTheBits) {
  const Tensor a = Generator(1).normal({3000, 100});
  for (const std::optional<int> axis : {std::optional<int>(), {0}, {1}}) {
    const Tensor alone = sum(a, {.context = {.threads = 1}, .axis = axis});
    EXPECT_TRUE(
        holds(sum(a, {.context = {.threads = 3}, .axis = axis}), alone.shape(), values_of(alone)));
  }
}

TEST(ReductionErrors, NameTheCause) {
  const Tensor a = zeros({2, 3});
  expect_error<ArgumentError>([&] { sum(a, {.axis = -3}); }, {"sum", "axis is -3", "(2, 3)"});
  expect_error<ArgumentError>([] { argmin(zeros({0})); }, {"argmin", "(0,)", "at least one"});
  expect_error<TypeError>([&] { max(make_complex(a, a)); }, {"max", "complex128"});
  expect_error<TypeError>([] { mean(arange(3)); }, {"mean", "int64"});
  expect_error<ArgumentError>([&] { norm(a, {.p = -1}); }, {"norm", "p is -1"});
  expect_error<ArgumentError>([&] { dot(a, zeros({2})); }, {"dot", "(2,)"});
  expect_error<ArgumentError>([&] { pairwise_distances(a, transpose(a)); },
                              {"(3, 2)", "(..., n, 3)"});
}

}  // namespace
}  // namespace matstack::test
