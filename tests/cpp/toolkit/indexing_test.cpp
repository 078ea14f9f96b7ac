#include <algorithm>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Indexing);

TEST_P(Indexing, SortsAreStableOnEveryAxis) {
  for (const Dims& shape : {Dims{1}, Dims{9001}, Dims{3, 5, 7}, Dims{300, 2, 33}}) {
    for (const DType dtype : std::span(kEveryDType).first(5)) {
      const Tensor a = small_numbers(dtype, shape, device());
      const Values values = values_of(a);
      const bool descending = size_of(dtype) == 8;
      for (int axis = 0; axis < shape.size(); ++axis) {
        Values sorted(values.size()), order(values.size());
        for (const auto& line : lines_of(shape, axis)) {
          std::vector<std::pair<double, std::size_t>> entries;
          entries.reserve(line.size());
          for (const std::size_t place : line) {
            entries.emplace_back(values[place].real() * (descending ? -1 : 1), entries.size());
          }
          std::ranges::sort(entries);
          for (std::size_t i = 0; i < line.size(); ++i) {
            order[line[i]] = static_cast<double>(entries[i].second);
            sorted[line[i]] = values[line[entries[i].second]];
          }
        }
        EXPECT_TRUE(holds(argsort(a, {.axis = axis, .descending = descending}), shape, order));
        EXPECT_TRUE(holds(sort(a, {.axis = axis, .descending = descending}), shape, sorted));
      }
    }
  }
}

TEST_P(Indexing, NanSortsLastAndZerosAreEqual) {
  const Tensor a = tensor({-kNan, 0.0, kInfinity, -0.0, -kInfinity, 5e-324}, {6});
  EXPECT_TRUE(holds(argsort(a), {6}, {4, 1, 3, 5, 2, 0}));
  EXPECT_TRUE(holds(argsort(a, {.descending = true}), {6}, {2, 5, 1, 3, 4, 0}));
  EXPECT_TRUE(holds(argsort(tensor<std::int64_t>({INT64_MAX, INT64_MAX - 1, INT64_MIN}, {3})), {3},
                    {2, 1, 0}));
  EXPECT_TRUE(holds(sort(zeros({2, 0}, {.device = device()})), {2, 0}, {}));
}

TEST_P(Indexing, Gather) {
  for (const DType dtype : std::span(kEveryDType).subspan(1)) {
    const Tensor a = tensor_of({1, 2, 3, 4, 5, 6}, dtype, {2, 3}, device());
    EXPECT_TRUE(holds(gather(a, tensor<std::int32_t>({1, 1, 0}, {3}), {.axis = 0}), {3, 3},
                      {4, 5, 6, 4, 5, 6, 1, 2, 3}));
    EXPECT_TRUE(holds(gather(slice(a, 0, {.step = -1}), tensor<std::int64_t>({2, 0}, {2, 1})),
                      {2, 1}, {6, 1}));
    EXPECT_TRUE(holds(gather(a, arange(0, {.device = device()})), {2, 0}, {}));
  }
  const Tensor z = small_numbers(DType::complex64, {2, 3, 2, 3, 2, 3}, device());
  const View awkward = permute(z, {5, 3, 1, 4, 2, 0}).conjugated();
  EXPECT_TRUE(holds(gather(awkward, tensor<std::int64_t>({2, 1, 0}, {3}), {.axis = 1}),
                    awkward.shape(), values_of(slice(awkward, 1, {.step = -1}))));
}

TEST_P(Indexing, ScatterUndoesGather) {
  const Tensor a = small_numbers(DType::float32, {40, 300}, device());
  for (const int axis : {0, 1}) {
    const Tensor order = argsort(a, {.axis = axis});
    const Tensor b = gather(a, order, {.axis = axis});
    scatter(b, order, b, {.axis = axis});
    EXPECT_TRUE(holds(b, a.shape(), values_of(a)));
  }
}

TEST_P(Indexing, ScatterAddLosesNothing) {
  const Tensor bins = remainder(arange(90'000, {.device = device()}), 3);
  for (const DType dtype : std::span(kEveryDType).subspan(1)) {
    const Tensor counts = ones({4, 2}, {.dtype = dtype, .device = device()});
    const Values added = {-2, is_complex(dtype) ? Value(1, 3) : 1};
    scatter_add(counts, bins, tensor_of(added, dtype, {2}, device()), {.axis = 0});
    const Value x = 1.0 + 30'000.0 * added[0], y = 1.0 + 30'000.0 * added[1];
    EXPECT_TRUE(holds(counts, {4, 2}, {x, y, x, y, x, y, 1, 1}));
  }
}

TEST_P(Indexing, ABadIndexChangesNothing) {
  const Tensor a = tensor({1.0, 2.0}, {2});
  expect_error<ArgumentError>(
      [&] {
        scatter(a, tensor<std::int32_t>({0, 2}, {2}), 9);
      },
      {"scatter", "hold 2", "less than 2"});
  expect_error<ArgumentError>([&] { gather(a, tensor<std::int64_t>({-1}, {1})); },
                              {"gather", "hold -1"});
  expect_error<TypeError>([&] { gather(a, a); }, {"indices", "float64", "int32 or int64"});
  expect_error<ArgumentError>(
      [&] {
        gather(a, tensor<std::int64_t>({0}, {1, 1}));
      },
      {"indices", "(1, 1)"});
  expect_error<ArgumentError>([&] { scatter_add(a, tensor<std::int64_t>({0}, {1}), a); },
                              {"values", "(2,)"});
  EXPECT_TRUE(holds(a, {2}, {1, 2}));
}

}  // namespace
}  // namespace matstack::test
