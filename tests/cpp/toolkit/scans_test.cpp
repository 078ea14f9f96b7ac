#include <algorithm>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Scans);

void expect_scan(const View& a, const ScanOptions& options,
                 Tensor (*scan)(const View&, const ScanOptions&), Value (*combine)(Value, Value)) {
  Values expected = values_of(a);
  const Values keys = options.keys ? values_of(*options.keys) : Values(expected.size());
  for (const auto& line : lines_of(a.shape(), options.axis)) {
    for (std::size_t i = 1; i < line.size(); ++i) {
      if (keys[line[i]] != keys[line[i - 1]]) continue;
      expected[line[i]] = combine(expected[line[i - 1]], expected[line[i]]);
    }
  }
  EXPECT_TRUE(holds(scan(a, options), a.shape(), expected))
      << to_string(a.dtype()) << to_string(a.shape()) << " axis " << options.axis << " keyed "
      << options.keys.has_value();
}

Value plus(Value x, Value y) { return x + y; }
Value lesser(Value x, Value y) { return std::min(x.real(), y.real()); }
Value greater(Value x, Value y) { return std::max(x.real(), y.real()); }

TEST_P(Scans, EveryShapeWithAndWithoutKeys) {
  std::vector<Dims> shapes = engine_shapes();
  shapes.push_back({17, 16'400});
  for (const Dims& shape : shapes) {
    const auto random = [&](DType dtype) { return small_numbers(dtype, shape, device()); };
    const Tensor keys = random(DType::int32) > 7;
    const Tensor reals = random(DType::float32), complexes = random(DType::complex128),
                 wholes = random(DType::int32);
    for (int axis = 0; axis < shape.size(); ++axis) {
      expect_scan(reals, {.axis = axis}, cumulative_sum, plus);
      if (reals.size() > 100'000) break;
      expect_scan(complexes.conjugated(), {.axis = axis, .keys = keys}, cumulative_sum, plus);
      expect_scan(reals, {.axis = axis, .keys = keys}, cumulative_min, lesser);
      expect_scan(slice(wholes, -1, {.step = -1}), {.axis = axis}, cumulative_max, greater);
    }
  }
}

TEST_P(Scans, EachKindOfTeam) {
  for (const Dims& shape : team_shapes()) {
    const Tensor keys = small_numbers(DType::int32, shape, device()) > 7;
    const Tensor reals = small_numbers(DType::float32, shape, device());
    for (const int axis : {0, 1}) {
      expect_scan(reals, {.axis = axis, .keys = keys}, cumulative_sum, plus);
    }
  }
}

TEST_P(Scans, KeysOfOneAxisLieAlongTheScan) {
  const Tensor keys = tensor<std::int64_t>({5, 5, 2, 5}, {4});
  const Tensor a = ones({4, 2}, {.dtype = DType::boolean, .device = device()});
  const Tensor counts = cumulative_sum(a, {.axis = 0, .keys = keys});
  EXPECT_TRUE(holds(counts, {4, 2}, {1, 1, 2, 2, 1, 1, 1, 1}));
  EXPECT_EQ(counts.dtype(), DType::int64);
}

TEST_P(Scans, NanStaysAndEmptyIsValid) {
  const Tensor a = tensor({2.0, 1.0, kNan, 0.0}, {4});
  EXPECT_TRUE(holds(cumulative_min(a), {4}, {2, 1, kNan, kNan}));
  EXPECT_TRUE(holds(cumulative_max(a), {4}, {2, 2, kNan, kNan}));
  EXPECT_TRUE(holds(cumulative_sum(zeros({3, 0}, {.device = device()})), {3, 0}, {}));
}

TEST(ScanErrors, NameTheCause) {
  const Tensor a = zeros({2, 3});
  expect_error<ArgumentError>([&] { cumulative_sum(a, {.keys = arange(2)}); }, {"keys", "(2, 3)"});
  expect_error<TypeError>([&] { cumulative_max(make_complex(a, a)); },
                          {"cumulative_max", "complex128"});
  expect_error<ArgumentError>([] { cumulative_sum(zeros({})); }, {"axis is -1", "()"});
}

}  // namespace
}  // namespace matstack::test
