// How failed matrices are reported.
#include <cmath>
#include <limits>

#include "support/fixture.h"

namespace matstack::test {

MATSTACK_TEST_ON_EACH_DEVICE(Results);

TEST_P(Results, SuccessGivesTheValue) {
  const Result<Tensor> x = solve(tensor({2, 0, 0, 4, 0, 1, 1, 0}, {2, 2, 2}), tensor({2, 8}, {2}));
  EXPECT_TRUE(x.ok());
  EXPECT_EQ(x.status().to_vector<std::int32_t>(), (Statuses{0, 0}));
  EXPECT_EQ(x.value().device(), device());
  EXPECT_EQ(x.value().shape(), (Dims{2, 2}));
  expect_near(x.value(), {1, 2, 8, 2});
}

TEST_P(Results, AFailureHarmsNoOtherMatrix) {
  const Result<Tensor> inverse = inv(tensor({2, 0, 4}, {3, 1, 1}));
  EXPECT_FALSE(inverse.ok());
  EXPECT_EQ(inverse.status().to_vector<std::int32_t>(), (Statuses{0, 1, 0}));
  const Doubles values = inverse.unchecked().to_vector<double>();
  EXPECT_EQ(values[0], 0.5);
  EXPECT_TRUE(std::isnan(values[1]));
  EXPECT_EQ(values[2], 0.25);
}

TEST_P(Results, ValueThrowsWithTheStatusOnTheCpu) {
  const Result<Tensor> inverse = inv(tensor({2, 0, 0}, {3, 1, 1}));
  expect_error<LinAlgError>([&] { (void)inverse.value(); }, {"inv", "singular", "2 of 3", "(1,)"});
  EXPECT_THROW(check_status(inverse.status()), LinAlgError);
  try {
    (void)inverse.value();
  } catch (const LinAlgError& error) {
    EXPECT_EQ(error.status().device(), Device::cpu());
    EXPECT_EQ(error.status().to_vector<std::int32_t>(), (Statuses{0, 1, 1}));
  }
}

TEST_P(Results, NonFiniteInputHasItsOwnStatus) {
  const Result<Svd> result = svd(tensor({1, std::numeric_limits<double>::infinity()}, {2, 1, 1}));
  EXPECT_EQ(result.status().to_vector<std::int32_t>(), (Statuses{0, kNonFiniteInput}));
}

TEST_P(Results, AnEmptyStackSucceeds) {
  const Result<Tensor> inverse = inv(Tensor(DType::float32, {0, 3, 3}, device()));
  EXPECT_EQ(inverse.value().shape(), (Dims{0, 3, 3}));
  expect_near(det(Tensor(DType::float64, {2, 0, 0}, device())), {1, 1});
}

}  // namespace matstack::test
