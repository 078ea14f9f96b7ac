#include <sstream>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Shaping);

Tensor counted(const Dims& shape, Device device) {
  return reshape(arange(Tensor(DType::boolean, shape).size(), {.device = device}), shape);
}

TEST_P(Shaping, SlicesFollowPython) {
  const Tensor a = counted({5}, device());
  EXPECT_TRUE(holds(slice(a, 0, {1, 3}), {2}, {1, 2}));
  EXPECT_TRUE(holds(slice(a, -1, {-2}), {2}, {3, 4}));
  EXPECT_TRUE(holds(slice(a, 0, {.step = -2}), {3}, {4, 2, 0}));
  EXPECT_TRUE(holds(slice(a, 0, {3, 0, -1}), {3}, {3, 2, 1}));
  EXPECT_TRUE(holds(slice(a, 0, {-99, 99, 3}), {2}, {0, 3}));
  EXPECT_TRUE(holds(slice(a, 0, {99, -99, INT64_MIN}), {1}, {4}));
  EXPECT_TRUE(holds(slice(a, 0, {3, 1}), {0}, {}));
  EXPECT_TRUE(holds(slice(counted({0}, device()), 0, {.step = -1}), {0}, {}));
}

TEST_P(Shaping, PartsShareAndKeepTheMemory) {
  const Tensor row = at(counted({2, 3}, device()), 0, -1);
  EXPECT_TRUE(holds(row, {3}, {3, 4, 5}));
  const Tensor a = counted({2, 3}, device());
  diagonal(a, 1) += 10;
  EXPECT_TRUE(holds(a, {2, 3}, {0, 11, 2, 3, 4, 15}));
  EXPECT_TRUE(holds(diagonal(a, -1), {1}, {3}));
  EXPECT_TRUE(holds(diagonal(a, 7), {0}, {}));
  const Tensor z = tensor_of({{1, 1}, {2, 2}}, DType::complex64, {2}, device());
  EXPECT_TRUE(holds(at(z.conjugated(), 0, 1), {}, {{2, -2}}));
}

TEST_P(Shaping, ReshapeAndPermute) {
  const Tensor a = counted({2, 3, 2}, device());
  EXPECT_TRUE(holds(permute(a, {-1, 0, 1}), {2, 2, 3}, {0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
  EXPECT_TRUE(holds(reshape(at(a, 2, 1), {3, 1, -1}), {3, 1, 2}, {1, 3, 5, 7, 9, 11}));
  EXPECT_TRUE(holds(reshape(permute(a, {2, 0, 1}), {2, 6}), {2, 6},
                    {0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
  EXPECT_TRUE(holds(reshape(counted({0, 3}, device()), {3, -1}), {3, 0}, {}));
  EXPECT_TRUE(holds(broadcast_to(counted({2, 1}, device()), {1, 2, 2}), {1, 2, 2}, {0, 0, 1, 1}));
}

TEST_P(Shaping, Joining) {
  const Tensor a = counted({2, 2}, device());
  EXPECT_TRUE(
      holds(concatenate({a, slice(a, 0, {0, 0}), transpose(a)}), {4, 2}, {0, 1, 2, 3, 0, 2, 1, 3}));
  EXPECT_TRUE(holds(concatenate({a, slice(a, 1, {1})}, {.axis = -1}), {2, 3}, {0, 1, 1, 2, 3, 3}));
  EXPECT_TRUE(holds(diagonal_matrix(a), {2, 2, 2}, {0, 0, 0, 1, 2, 0, 0, 3}));
  EXPECT_TRUE(
      holds(kron(a, counted({1, 3}, device())), {2, 6}, {0, 0, 0, 0, 1, 2, 0, 2, 4, 0, 3, 6}));
}

TEST_P(Shaping, KronHasTheMixedProductProperty) {
  const auto random = [](const Dims& shape) {
    return small_numbers(DType::complex128, shape, device());
  };
  const Tensor a = random({5, 2, 3}), b = random({4, 2}), c = random({3, 1}), d = random({5, 2, 3});
  EXPECT_TRUE(holds(matmul(kron(a, b), kron(c, d)), {5, 8, 3},
                    values_of(kron(matmul(a, c), matmul(b, d)))));
}

TEST_P(Shaping, Printing) {
  EXPECT_EQ(to_string(tensor({1.5, -20.0, 1.0 / 3, kNan}, {2, 2}), {.precision = 3}),
            "[[  1.5,   -20],\n [0.333,   nan]]");
  EXPECT_EQ(to_string(counted({2, 1, 2}, device()) > 1),
            "[[[false, false]],\n\n [[ true,  true]]]");
  EXPECT_EQ(to_string(counted({2000}, device())), "[   0,    1,    2, ..., 1997, 1998, 1999]");
  EXPECT_EQ(to_string(counted({0, 2}, device())), "[] of shape (0, 2)");
  std::ostringstream out;
  out << full({}, Value(1, 2), {.device = device()}).conjugated() << counted({1}, device());
  EXPECT_EQ(out.str(), "1-2i[0]");
}

TEST(ShapingErrors, NameTheCause) {
  const Tensor a = zeros({2, 3});
  expect_error<ArgumentError>([&] { reshape(a, {4, -1}); }, {"reshape", "(4, -1)", "6 elements"});
  expect_error<ArgumentError>([&] { reshape(a, {-1, -1}); }, {"reshape", "(-1, -1)"});
  expect_error<ArgumentError>([&] { reshape(transpose(a), {6}); }, {"reshape", "strides", "copy"});
  expect_error<ArgumentError>([&] { permute(a, {1, -1}); }, {"permute", "(1, -1)", "once"});
  expect_error<ArgumentError>([&] { slice(a, 2, {}); }, {"slice", "axis is 2", "(2, 3)"});
  expect_error<ArgumentError>([&] { slice(a, 0, {.step = 0}); }, {"slice", "step"});
  expect_error<ArgumentError>([&] { at(a, 1, 3); }, {"at", "index is 3"});
  expect_error<ArgumentError>([&] { diagonal(at(a, 0, 0)); }, {"diagonal", "(3,)"});
  expect_error<ArgumentError>([&] { broadcast_to(a, {3}); }, {"broadcast_to", "(2, 3)", "(3,)"});
  expect_error<ArgumentError>([&] { concatenate({a, transpose(a)}); }, {"array 1", "(3, 2)"});
  expect_error<TypeError>([&] { concatenate({a, a > 0}); }, {"array 1", "boolean", "float64"});
  expect_error<ArgumentError>(
      [&] {
        kron(zeros({2, 1, 1}), zeros({3, 1, 1}));
      },
      {"kron", "(3, 1, 1)"});
}

}  // namespace
}  // namespace matstack::test
