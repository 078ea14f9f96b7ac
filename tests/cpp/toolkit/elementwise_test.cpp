// Layouts, broadcasting, operators and the in-place forms. functions_test.cpp has the values.
#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Elementwise);

void expect_difference(const View& a, const View& b) {
  const Tensor result = a - b;
  Values expected = values_of(broadcast_to(a, result.shape()));
  const Values subtracted = values_of(broadcast_to(b, result.shape()));
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] -= subtracted[i];
  EXPECT_TRUE(holds(result, result.shape(), expected))
      << to_string(a.shape()) << to_string(b.shape());
  const Tensor wider(a.dtype(), concatenate({result, result}, {.axis = -1}).shape(), a.device());
  subtract_into(a, b, slice(wider, -1, {.step = -2}));
  EXPECT_TRUE(holds(slice(wider, -1, {.step = -2}), result.shape(), expected));
}

TEST_P(Elementwise, EveryLayout) {
  for (const DType dtype : std::span(kEveryDType).subspan(1)) {
    SCOPED_TRACE(to_string(dtype));
    const auto random = [&](const Dims& shape) { return small_numbers(dtype, shape, device()); };
    expect_difference(random({9001}), random({9001}));
    expect_difference(random({1000, 3}), random({3}));
    expect_difference(random({3, 2500}), random({3, 1}));
    expect_difference(random({3, 1, 2500}), random({2, 1}));
    expect_difference(random({70, 50}).adjoint(), random({}));
    expect_difference(random({3000}).conjugated(), slice(random({3000}), 0, {.step = -1}));
    expect_difference(random({7, 1, 5, 1, 3, 1}), random({6, 1, 4, 1, 2}));
    expect_difference(random({0, 3}), random({1, 3}));
  }
}

TEST_P(Elementwise, ComplexMemoryAlignedOnlyToItsParts) {
  const Tensor reals = small_numbers(DType::float64, {201}, device());
  const MutableView z(reals.data<double>() + 1, DType::complex128, {100}, device());
  Values doubled = values_of(z);
  for (Value& value : doubled) value *= 2;
  z += z;
  EXPECT_TRUE(holds(z, {100}, doubled));
}

TEST_P(Elementwise, Operators) {
  const Tensor a = tensor({1.0, 2.0, 4.0}, {3});
  EXPECT_TRUE(holds(-(2 * a + 1) / a - a * a, {3}, {-4, -6.5, -18.25}));
  EXPECT_TRUE(holds(((a > 1) & (a <= 2)) | !(a < 4), {3}, {0, 1, 1}));
  EXPECT_TRUE(holds((a == 2) != (2 >= a), {3}, {1, 0, 0}));
  a += 1, a *= a, a -= 1, a /= 4;
  EXPECT_TRUE(holds(a, {3}, {0.75, 2, 6}));
  const Tensor mask = a > 1;
  mask &= a < 3, mask |= a < 1;
  EXPECT_TRUE(holds(mask, {3}, {1, 1, 0}));
  EXPECT_EQ((cast(a, DType::float32) * 0.1).dtype(), DType::float32);
}

TEST_P(Elementwise, Where) {
  const Tensor mask = matstack::tensor({{true}, {false}}, {.device = device()});
  for (const DType dtype : kEveryDType) {
    const Tensor a = tensor_of({0, 1}, dtype, {2}, device());
    EXPECT_TRUE(holds(where(mask, a, true), {2, 2}, {0, 1, 1, 1}));
    where_into(a == false, true, a, a);
    EXPECT_TRUE(holds(a, {2}, {1, 1}));
  }
  EXPECT_TRUE(holds(where(mask, 1, 0.5), {2, 1}, {1, 0.5}));
}

TEST_P(Elementwise, AnOutputMayOverlapAnInput) {
  const Tensor a = arange(50'000, {.device = device()});
  slice(a, 0, {1}) -= slice(a, 0, {0, -1});
  EXPECT_TRUE(holds(slice(a, 0, {1}), {49'999}, Values(49'999, 1)));
  const Tensor square = tensor({1.0, 2.0, 3.0, 4.0}, {2, 2});
  square += transpose(square);
  square /= at(square, 0, 0);
  EXPECT_TRUE(holds(square, {2, 2}, {1, 1, 2.5, 1.6}));
}

TEST(ElementwiseErrors, NameTheCause) {
  const Tensor a = zeros({2, 3});
  const Tensor whole = arange(3);
  expect_error<ArgumentError>([&] { a + zeros({2}); }, {"add", "b has shape (2,)", "(2, 3)"});
  expect_error<TypeError>([&] { a* whole; }, {"multiply", "int64", "float64", "cast"});
  expect_error<TypeError>([&] { whole * 0.5; }, {"multiply", "0.5", "int64"});
  expect_error<TypeError>([&] { a + Value(0, 1); }, {"add", "complex128", "float64"});
  expect_error<TypeError>([&] { 1 / whole; }, {"divide", "b has type int64", "float32"});
  expect_error<TypeError>([&] { erf(make_complex(a, a)); }, {"erf", "float32 or float64"});
  expect_error<TypeError>([&] { where(a, a, a); }, {"where", "condition", "boolean"});
  expect_error<TypeError>([&] { less_into(a, a, a); }, {"less", "out", "boolean"});
  expect_error<ArgumentError>([&] { at(a, 0, 0) += a; }, {"add", "out has shape (3,)", "(2, 3)"});
  expect_error<ArgumentError>([&] { MutableView(a.data<double>(), {3}, {0}) += 1; },
                              {"overlapping"});
  expect_error<ArgumentError>([&] { a + View(a.data<double>(), {3}, Device::cuda()); },
                              {"cuda:0", "cpu"});
  expect_error<ArgumentError>([&] { exp(a, {.context = {.threads = -1}}); }, {"exp", "threads"});
}

}  // namespace
}  // namespace matstack::test
