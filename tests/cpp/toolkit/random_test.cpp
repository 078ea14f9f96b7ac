#include <algorithm>
#include <cmath>
#include <functional>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Random);

constexpr std::int64_t kDraws = 100'000;
/// Kolmogorov's statistic passes this about once in 100,000 tries.
constexpr double kMostDeviation = 2.5;

/// Kolmogorov and Smirnov's √n·D.
double deviation_from(const Tensor& draws, const std::function<double(double)>& cdf) {
  Doubles x = cast(draws, DType::float64).to_vector<double>();
  std::sort(x.begin(), x.end());
  const auto n = static_cast<double>(x.size());
  double worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    // Of equal counts, the last stands for them all.
    if (i + 1 < x.size() && x[i + 1] == x[i]) continue;
    const double gap = std::abs(cdf(x[i]) - static_cast<double>(i + 1) / n);
    if (!(gap <= worst)) worst = gap;
  }
  return worst * std::sqrt(n);
}

/// The distribution function of counts, summed from ten deviations below the mean.
std::function<double(double)> summed(double mean, const std::function<double(double)>& log_mass) {
  return
      [=, k = std::max(0.0, std::floor(mean - 10 * std::sqrt(mean))), sum = 0.0](double x) mutable {
        for (; k <= x; ++k) sum += std::exp(log_mass(k));
        return sum;
      };
}

double gamma_cdf(double concentration, double x) {
  double term = std::exp(concentration * std::log(x) - x - std::lgamma(concentration + 1));
  double sum = 0;
  for (double k = 1; term > 1e-12 * sum; term *= x / (concentration + k++)) sum += term;
  return sum;
}

// Random123's first known answer is 6627e8d5 e169c58d bc57ac4c 9b00dbd8, for a zero key and
// counter.
TEST_P(Random, IsPhilox) {
  const double first = item<double>(Generator(0).uniform({1}, 0, 1, {.device = device()}));
  EXPECT_EQ(first, (0x6627e8d5e169c + 0.5) * 0x1p-52);
  const double second = (0xbc57ac4c9b00d + 0.5) * 0x1p-52;
  EXPECT_TRUE(holds(Generator(0).normal({}, 0, 1, {.device = device()}), {},
                    {std::sqrt(-2 * std::log(first)) * std::cos(2 * M_PI * second)}, 1e-13));
}

TEST_P(Random, ContinuousDistributions) {
  Generator generator(7);
  for (const DType dtype : {DType::float32, DType::float64}) {
    const MakeOptions options{.dtype = dtype, .device = device()};
    EXPECT_LT(deviation_from(generator.uniform({kDraws}, -1, 3, options),
                             [](double x) { return (x + 1) / 4; }),
              kMostDeviation);
    EXPECT_LT(deviation_from(generator.normal({kDraws}, 2, 3, options),
                             [](double x) { return std::erfc((2 - x) / 3 * M_SQRT1_2) / 2; }),
              kMostDeviation);
  }
  for (const double a : {0.1, 0.9, 1.0, 4.5, 60.0}) {
    EXPECT_LT(deviation_from(generator.gamma({kDraws}, a, 2, {.device = device()}),
                             [&](double x) { return gamma_cdf(a, x / 2); }),
              kMostDeviation)
        << a;
  }
}

TEST_P(Random, Counts) {
  Generator generator(8);
  for (const double rate : {0.2, 9.9, 10.0, 47.5, 1e9}) {
    const auto log_mass = [&](double k) { return k * std::log(rate) - rate - std::lgamma(k + 1); };
    EXPECT_LT(deviation_from(generator.poisson({kDraws}, rate, {.device = device()}),
                             summed(rate, log_mass)),
              kMostDeviation)
        << rate;
  }
  for (const std::pair<double, double>& given :
       {std::pair{1.0, 0.3}, {19, 0.5}, {20, 0.5}, {300, 0.9}, {1e9, 2e-9}, {1e9, 0.4}}) {
    const double n = given.first, p = given.second;
    const auto log_mass = [&](double k) {
      return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) + k * std::log(p) +
             (n - k) * std::log1p(-p);
    };
    const Tensor draws =
        generator.binomial({kDraws}, n, p, {.dtype = DType::int32, .device = device()});
    EXPECT_LT(deviation_from(draws, summed(n * p, log_mass)), kMostDeviation) << n << " " << p;
  }
}

TEST_P(Random, TheTestOfDistributionsCanFail) {
  EXPECT_GT(deviation_from(Generator(1).uniform({kDraws}, 0, 1.02, {.device = device()}),
                           [](double x) { return x; }),
            kMostDeviation);
}

TEST_P(Random, NeighboursAndSeedsAreUncorrelated) {
  const Tensor a = Generator(1).normal({kDraws}, 0, 1, {.device = device()});
  const Tensor b = Generator(2).normal({kDraws}, 0, 1, {.device = device()});
  const double limit = 4.5 * std::sqrt(kDraws);
  EXPECT_LT(std::abs(item<double>(dot(a, b))), limit);
  EXPECT_LT(std::abs(item<double>(dot(slice(a, 0, {1}), slice(a, 0, {0, -1})))), limit);
}

TEST_P(Random, OnlyTheSeedAndThePlaceMatter) {
  const Values alone = values_of(Generator(5).gamma({30'000}, 2, 1, {.context = {.threads = 1}}));
  const MakeOptions options{.context = {.threads = 3}, .device = device()};
  Generator generator(5);
  const Tensor first = generator.gamma({100, 7}, 2, 1, options);
  const Tensor rest = Generator(generator.seed(), generator.drawn()).gamma({29'300}, 2, 1, options);
  EXPECT_TRUE(holds(concatenate({reshape(first, {-1}), rest}), {30'000}, alone,
                    device().is_cuda() ? 1e-10 : 0));
}

TEST_P(Random, ParametersBroadcastAndMayBeExtreme) {
  Generator generator(3);
  const MakeOptions here{.device = device()};
  const Tensor trials = tensor<std::int32_t>({0, 50}, {2, 1});
  EXPECT_TRUE(holds(generator.binomial({2, 2}, trials, tensor({0.0, 1.0}, {2}), here), {2, 2},
                    {0, 0, 0, 50}));
  EXPECT_TRUE(holds(generator.poisson({2}, 0, here), {2}, {0, 0}));
  EXPECT_TRUE(item<bool>(all(is_finite(generator.uniform({100}, -1.7e308, 1.7e308, here)))));
  EXPECT_TRUE(
      holds(generator.uniform({99}, 1, 1 + 0x1p-23, {.dtype = DType::float32, .device = device()}),
            {99}, Values(99, 1)));
  expect_error<ArgumentError>(
      [&] {
        generator.poisson({2}, tensor({1.0, kNan}, {2}), here);
      },
      {"poisson", "rate holds nan"});
}

TEST(RandomErrors, NameTheCauseAndDrawNothing) {
  Generator generator(0);
  expect_error<ArgumentError>([&] { generator.normal({1}, 0, -1); },
                              {"normal", "deviation holds -1"});
  expect_error<ArgumentError>([&] { generator.gamma({1}, 0); },
                              {"gamma", "concentration", "above 0"});
  expect_error<ArgumentError>([&] { generator.uniform({1}, 2, 1); },
                              {"uniform", "low is above high"});
  expect_error<ArgumentError>([&] { generator.binomial({1}, 2.5, 0.5); }, {"binomial", "whole"});
  expect_error<ArgumentError>([&] { generator.binomial({1}, 2, 1.5); }, {"probability holds 1.5"});
  expect_error<ArgumentError>([&] { generator.poisson({3}, ones({2})); }, {"rate", "(2,)", "(3,)"});
  expect_error<TypeError>([&] { generator.normal({1}, 0, 1, {.dtype = DType::int32}); }, {"int32"});
  EXPECT_EQ(generator.drawn(), 0U);
}

}  // namespace
}  // namespace matstack::test
