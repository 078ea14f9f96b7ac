// The value of each elementwise function.
#include <cmath>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Functions);

using Unary = Tensor (*)(const View&, const ElementwiseOptions&);
using Binary = Tensor (*)(const ArrayOrNumber&, const ArrayOrNumber&, const ElementwiseOptions&);
constexpr DType kReals[] = {DType::float32, DType::float64};
constexpr DType kComplexes[] = {DType::complex64, DType::complex128};

void expect_values(std::span<const DType> dtypes, Device device, Unary function, const Values& x,
                   const Values& expected, double ulps = 8) {
  for (const DType dtype : dtypes) {
    const Tensor result = function(tensor_of(x, dtype, {std::ssize(x)}, device), {});
    EXPECT_TRUE(holds(result, {std::ssize(x)}, expected, ulps * epsilon_of(dtype)))
        << to_string(dtype);
  }
}

void expect_values(std::span<const DType> dtypes, Device device, Binary function, const Values& x,
                   const Values& y, const Values& expected) {
  const Dims shape{std::ssize(x)};
  for (const DType dtype : dtypes) {
    const Tensor result =
        function(tensor_of(x, dtype, shape, device), tensor_of(y, dtype, shape, device), {});
    EXPECT_TRUE(holds(result, shape, expected, 8 * epsilon_of(dtype))) << to_string(dtype);
  }
}

#define EXPECT_VALUES(dtypes, ...)                \
  do {                                            \
    SCOPED_TRACE(#__VA_ARGS__);                   \
    expect_values(dtypes, device(), __VA_ARGS__); \
  } while (false)
#define EXPECT_AS_STD(dtypes, name, ...)                \
  do {                                                  \
    Values x, expected;                                 \
    for (const auto value : {__VA_ARGS__}) {            \
      x.push_back(value);                               \
      expected.push_back(std::name(value));             \
    }                                                   \
    EXPECT_VALUES(dtypes, matstack::name, x, expected); \
  } while (false)
#define EXPECT_REAL(name) EXPECT_AS_STD(kReals, name, -2.5, -0.375, 0.0, 0.625, 1.0, 3.25, kNan)
#define EXPECT_BOTH(name) \
  EXPECT_REAL(name);      \
  EXPECT_AS_STD(kComplexes, name, Value(0.5, -1.25), Value(-2, 0.75), Value(3, 0))

TEST_P(Functions, Elementary) {
  EXPECT_BOTH(sqrt);
  EXPECT_BOTH(exp);
  EXPECT_BOTH(log);
  EXPECT_BOTH(sin);
  EXPECT_BOTH(cos);
  EXPECT_BOTH(tan);
  EXPECT_BOTH(sinh);
  EXPECT_BOTH(cosh);
  EXPECT_BOTH(tanh);
  EXPECT_BOTH(abs);
  EXPECT_BOTH(real);
  EXPECT_BOTH(imag);
  EXPECT_BOTH(conj);
  EXPECT_REAL(expm1);
  EXPECT_REAL(log1p);
  EXPECT_REAL(log2);
  EXPECT_REAL(log10);
  EXPECT_REAL(asin);
  EXPECT_REAL(acos);
  EXPECT_REAL(atan);
  EXPECT_REAL(asinh);
  EXPECT_REAL(acosh);
  EXPECT_REAL(atanh);
  EXPECT_REAL(floor);
  EXPECT_REAL(ceil);
  EXPECT_REAL(trunc);
  EXPECT_REAL(erf);
  EXPECT_REAL(erfc);
  EXPECT_VALUES(kReals, round, {0.5, 1.5, -2.5, 2.6}, {0, 2, -2, 3});
  EXPECT_VALUES(kReals, sign, {-3, 0, 2, kNan}, {-1, 0, 1, kNan});
  EXPECT_VALUES(kComplexes, sign, {{3, -4}, 0, {3e38, 3e38}},
                {{0.6, -0.8}, 0, {M_SQRT1_2, M_SQRT1_2}});
  EXPECT_VALUES(kComplexes, angle, {{0, 2}, -1}, {M_PI_2, M_PI});
  EXPECT_VALUES(kComplexes, square, {{1, 2}}, {{-3, 4}});
  EXPECT_VALUES(kComplexes, is_nan, {{1, kNan}, kInfinity}, {1, 0});
  EXPECT_VALUES(kComplexes, is_finite, {{1, kInfinity}, kNan, 3e38}, {0, 0, 1});
  EXPECT_VALUES(kReals, is_finite, {-kInfinity, kNan, 3e38}, {0, 0, 1});
}

TEST_P(Functions, OfTwoArguments) {
  EXPECT_VALUES(kReals, minimum, {1, kNan, 3}, {2, 0, kNan}, {1, kNan, kNan});
  EXPECT_VALUES(kReals, maximum, {1, kNan, 3}, {2, 0, kNan}, {2, kNan, kNan});
  EXPECT_VALUES(kReals, pow, {2, -2, 0, -1}, {0.5, 3, 0, 0.5}, {M_SQRT2, -8, 1, kNan});
  EXPECT_VALUES(kComplexes, pow, {{0, 1}, 0, 0}, {{0, 1}, 0, 2}, {std::exp(-M_PI_2), 1, 0});
  EXPECT_VALUES(kComplexes, divide, {{3e38, 3e38}, {3, 4}, 1, {1, 1}},
                {{3e38, -3e38}, {1, 2}, kInfinity, 0},
                {{0, 1}, {2.2, -0.4}, 0, {kInfinity, kInfinity}});
  EXPECT_VALUES(kComplexes, multiply, {{1, 2}}, {{3, -1}}, {{5, 5}});
  EXPECT_VALUES(kComplexes, equal, {{1, 2}, {1, 2}}, {{1, 2}, {1, 3}}, {1, 0});
  EXPECT_VALUES(kReals, not_equal, {kNan, 1}, {kNan, 1}, {1, 0});
  EXPECT_VALUES(kReals, atan2, {1}, {-1}, {3 * M_PI_4});
  EXPECT_VALUES(kReals, hypot, {3e37}, {4e37}, {5e37});
  EXPECT_VALUES(kReals, make_complex, {1}, {2}, {{1, 2}});
}

TEST_P(Functions, ComplexDivisionHoldsAtEveryScale) {
  const auto doubles = std::span(kComplexes).last(1);
  for (const double above : {0x1p-1070, 0x1p-241, 0x1p-239, 1.0, 0x1p237, 0x1p241, 0x1p1020}) {
    for (const double ratio : {0x1p-3, 1.0}) {
      const double below = above / ratio / 2;
      const Value quotient = Value(2.2, -0.4) * (2 * ratio);
      EXPECT_VALUES(doubles, divide, Values(9, Value(3, 4) * above), Values(9, Value(1, 2) * below),
                    Values(9, quotient));
    }
  }
  EXPECT_VALUES(doubles, divide, {{0x1.8p1023, 0x1.8p1023}}, {{3, 3}}, {0x1p1022});
  EXPECT_VALUES(doubles, divide, {{0x1p200, 0}}, {{0x1p-230, 0x1p230}}, {{0x1p-490, -0x1p-30}});
}

TEST_P(Functions, DivisionRoundsDown) {
  const auto dtypes = std::span(kEveryDType).subspan(1, 4);
  EXPECT_VALUES(dtypes, floor_divide, {7, -7, 7, -7, 6}, {2, 2, -2, -2, -1}, {3, -4, -4, 3, -6});
  EXPECT_VALUES(dtypes, remainder, {7, -7, 7, -7, 6}, {2, 2, -2, -2, -3}, {1, 1, -1, -1, 0});
  EXPECT_TRUE(holds(floor_divide(tensor({1.0, -1.0}, {2}), 0.1), {2}, {9, -10}));
}

TEST_P(Functions, IntegersNeverTrap) {
  const Tensor least = full({1}, INT32_MIN, {.dtype = DType::int32, .device = device()});
  EXPECT_TRUE(holds(concatenate({floor_divide(least, -1), abs(least), -least, least - 1}), {4},
                    {INT32_MIN, INT32_MIN, INT32_MIN, INT32_MAX}));
  EXPECT_TRUE(
      holds(concatenate({floor_divide(least, 0), remainder(least, 0), remainder(least, -1)}), {3},
            {0, 0, 0}));
}

// The expected values are mpmath's, from 50 digits.
TEST_P(Functions, Special) {
  EXPECT_VALUES(
      kReals, erfinv,
      {9.094947017729282e-13, 7.450580596923828e-09, 6.103515625e-05, -0.25, 0.5, 0.9375,
       0.9999999403953552, 0, -1, 1.5},
      {8.060186932677953e-13, 6.602905135249779e-09, 5.4090998920719984e-05, -0.2253120550121781,
       0.4769362762044699, 1.3171503349861307, 3.832506856900711, 0, -kInfinity, kNan});
  EXPECT_VALUES(kReals, normal_cdf, {-3.0, 0.0, 1.5, -kInfinity},
                {0.0013498980316300946, 0.5, 0.9331927987311419, 0}, 16);
  EXPECT_VALUES(kReals, lgamma, {0.125, -0.5, 10.0, 1000000.0, 0, 1},
                {2.0194183575537963, 1.2655121234846454, 12.801827480081469, 12815504.569147611,
                 kInfinity, 0});
  EXPECT_VALUES(
      kReals, digamma,
      {9.5367431640625e-07, 0.5, 1.0, 3.0, 10.0, 1000000.0, -0.25, -100.75, 0, -2, kInfinity},
      {-1048576.5772140962, -1.9635100260214235, -0.5772156649015329, 0.9227843350984671,
       2.251752589066721, 13.815510057964191, 2.9141391202135276, 1.476004116748551, -kInfinity,
       kNan, kInfinity});
  EXPECT_VALUES(kReals, logistic, {-80.0, 0.0, 2.0, 1000, -kInfinity, kNan},
                {1.8048513878454153e-35, 0.5, 0.8807970779778824, 1, 0, kNan});
  const auto doubles = std::span(kReals).last(1);
  EXPECT_VALUES(doubles, erfinv, {0.9999999999999999}, {5.8635847487551676});
  EXPECT_VALUES(doubles, normal_cdf, {-30.0}, {4.906713927148187e-198}, 1000);
}

TEST_P(Functions, ErfUndoesErfinv) {
  const Tensor y = arange(-0.9995, 1, 0.001, {.device = device()});
  EXPECT_TRUE(holds(erf(erfinv(y)), y.shape(), values_of(y), 4 * epsilon_of(DType::float64)));
}

}  // namespace
}  // namespace matstack::test
