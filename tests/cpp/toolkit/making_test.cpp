#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Making);

TEST_P(Making, Constants) {
  for (const DType dtype : kEveryDType) {
    const MakeOptions options{.dtype = dtype, .device = device()};
    EXPECT_TRUE(holds(zeros({3, 1500}, options), {3, 1500}, Values(4500, 0)));
    EXPECT_TRUE(holds(ones({}, options), {}, {1}));
    EXPECT_TRUE(holds(eye({2, 2, 3}, options), {2, 2, 3}, {1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0}));
    EXPECT_TRUE(holds(eye({0, 3}, options), {0, 3}, {}));
    EXPECT_EQ(ones({2}, options).dtype(), dtype);
    EXPECT_EQ(ones({2}, options).device(), device());
  }
  EXPECT_TRUE(holds(full({2}, Value(1, 2), {.device = device()}), {2}, {{1, 2}, {1, 2}}));
  EXPECT_EQ(zeros({1}).dtype(), DType::float64);
  EXPECT_EQ(full({1}, 7).dtype(), DType::int64);
  EXPECT_EQ(full({1}, true).dtype(), DType::boolean);
}

TEST_P(Making, Arange) {
  const MakeOptions here{.device = device()};
  EXPECT_TRUE(holds(arange(3, here), {3}, {0, 1, 2}));
  EXPECT_TRUE(holds(arange(10, 0, -4, here), {3}, {10, 6, 2}));
  EXPECT_TRUE(holds(arange(0, 1, 0.25, here), {4}, {0, 0.25, 0.5, 0.75}));
  EXPECT_TRUE(holds(arange(5, 2, 1, here), {0}, {}));
  EXPECT_EQ(item<double>(at(arange(100'000, {.dtype = DType::float32, .device = device()}), 0, -1)),
            99'999);
  constexpr std::int64_t kOdd = (std::int64_t{1} << 60) + 1;
  EXPECT_EQ(arange(kOdd, kOdd + 2, 1, here).to_vector<std::int64_t>(),
            std::vector({kOdd, kOdd + 1}));
}

TEST_P(Making, Literals) {
  const Tensor matrix =
      matstack::tensor({{1, 2, 3}, {4, 5, 6}}, {.dtype = DType::float32, .device = device()});
  EXPECT_TRUE(holds(matrix, {2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(matrix.dtype(), DType::float32);
  EXPECT_EQ(matrix.device(), device());
  EXPECT_EQ(matstack::tensor({true, false}, {.device = device()}).to_vector<bool>(),
            std::vector({true, false}));
}

TEST_P(Making, CastsBetweenEveryPair) {
  for (const DType from : kEveryDType) {
    for (const DType to : kEveryDType) {
      const Tensor a = tensor_of({1, 0, 0, 1}, from, {4}, device());
      if (is_complex(from) && !is_complex(to) && to != DType::boolean) {
        EXPECT_THROW(cast(a, to), TypeError);
      } else {
        EXPECT_TRUE(holds(cast(a, to), {4}, {1, 0, 0, 1}));
        EXPECT_EQ(cast(a, to).dtype(), to);
      }
    }
  }
  const Tensor awkward = tensor({-1.9, 2.9, 1e30, -kInfinity, kNan}, {5});
  EXPECT_TRUE(holds(cast(awkward, DType::int32), {5}, {-1, 2, 2147483647, -2147483648.0, 0}));
  EXPECT_TRUE(holds(cast(awkward, DType::boolean), {5}, Values(5, 1)));
}

TEST_P(Making, AssignBroadcastsAndCasts) {
  const Tensor a = zeros({2, 3}, {.device = device()});
  assign(slice(a, 1, {1}), arange(1, 3, 1, {.device = device()}));
  assign(at(a, 1, 0), 0.5);
  EXPECT_TRUE(holds(a, {2, 3}, {0.5, 1, 2, 0.5, 1, 2}));
}

TEST(MakingErrors, NameTheCause) {
  expect_error<ArgumentError>([] { zeros({2, -1}); }, {"zeros", "(2, -1)", "negative"});
  expect_error<OutOfMemoryError>([] { ones({1LL << 40, 1LL << 40}); }, {"ones", "out of memory"});
  expect_error<ArgumentError>([] { eye({3}); }, {"eye", "(3,)", "2 axes"});
  expect_error<ArgumentError>([] { zeros({1}, {.device = Device::cuda(99)}); },
                              {"zeros", "cuda:99"});
  expect_error<ArgumentError>([] { arange(0, 5, 0); }, {"arange", "step"});
  expect_error<ArgumentError>([] { arange(kNan); }, {"arange", "finite"});
  expect_error<TypeError>([] { full({1}, 0.5, {.dtype = DType::int32}); },
                          {"full", "0.5", "int32"});
  expect_error<TypeError>([] { full({1}, 1LL << 40, {.dtype = DType::int32}); }, {"1099511627776"});
  expect_error<ArgumentError>([] { tensor({{1, 2}, {3}}); }, {"tensor", "row 1", "(2,)"});
  expect_error<ArgumentError>([] { item<double>(zeros({2})); }, {"item", "(2,)", "one element"});
  expect_error<ArgumentError>([] { assign(zeros({2}), zeros({3, 2})); }, {"assign", "(3, 2)"});
  expect_error<TypeError>(
      [] {
        (void)inv(eye({2, 2}, {.dtype = DType::int64}));
      },
      {"inv", "int64"});
  expect_error<TypeError>([] { (void)det(eye({2, 2}, {.dtype = DType::boolean})); }, {"boolean"});
}

}  // namespace
}  // namespace matstack::test
