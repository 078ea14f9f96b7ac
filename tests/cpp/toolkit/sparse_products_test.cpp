// Sparse products, against the dense product. Elements are small whole numbers, so every
// order of summation gives the exact answer.
#include <matstack/toolkit.h>

#include <cmath>
#include <complex>
#include <limits>

#include "support/fixture.h"

namespace matstack::test {
namespace {

using Z = std::complex<double>;
constexpr DType kFloating[] = {DType::float32, DType::float64, DType::complex64, DType::complex128};

std::vector<Z> elements(const View& array) { return cast(array, DType::complex128).to_vector<Z>(); }

class SparseProducts : public OnDevice {
 protected:
  Tensor whole_numbers(const Dims& shape, DType dtype, double density = 1) {
    const MakeOptions here{.device = device()};
    const auto part = [&] { return floor(random_.uniform(shape, -4, 5, here)); };
    const bool is_complex = dtype == DType::complex64 || dtype == DType::complex128;
    const Tensor all = is_complex ? make_complex(part(), part()) : part();
    return cast(where(random_.uniform(shape, 0, 1, here) < density, all, 0), dtype);
  }

  /// Checks `sparse` on each side, with each operation, against a dense operand of that width.
  void check_forms(const Tensor& full, std::int64_t width) {
    const SparseMatrix sparse = sparse_from_dense(full);
    for (const bool transposed : {false, true}) {
      for (const bool conjugate : {false, true}) {
        SCOPED_TRACE(testing::Message()
                     << to_string(full.dtype()) << " width " << width << " transpose " << transposed
                     << " conjugate " << conjugate);
        const SparseMatmulOptions options{.transpose = transposed, .conjugate = conjugate};
        View op = transposed ? full.view().transposed() : full.view();
        if (conjugate) op = op.conjugated();
        const Tensor right = whole_numbers({op.shape()[1], width}, full.dtype());
        expect_same(matmul(sparse, right, options), matmul(op, right));
        const Tensor left = whole_numbers({width, op.shape()[0]}, full.dtype());
        expect_same(matmul(left, sparse, options), matmul(left, op));
      }
    }
  }

  static void expect_same(const View& found, const View& expected) {
    ASSERT_EQ(found.shape(), expected.shape());
    ASSERT_EQ(found.dtype(), expected.dtype());
    EXPECT_EQ(elements(found), elements(expected));
  }

  Generator random_{7};
};
INSTANTIATE_TEST_SUITE_P(, SparseProducts, testing::Values(Device::cpu(), Device::cuda()),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(SparseProducts, WorkedExample) {
  const SparseMatrix a = sparse_from_dense(tensor({1, 0, 2, 0, 3, 0}, {2, 3}));
  expect_near(matmul(a, tensor({1, 10, 100}, {3})), {201, 30});
  expect_near(matmul(a, tensor({1, 10}, {2}), {.transpose = true}), {1, 30, 2});
  expect_near(matmul(tensor({1, 10}, {2}), a), {1, 30, 2});
  EXPECT_EQ(matmul(tensor({1, 10}, {2}), a).shape(), Dims({3}));
}

TEST_P(SparseProducts, EveryWidth) {
  for (const DType dtype : kFloating) {
    const Tensor full = whole_numbers({7, 9}, dtype, 0.4);
    for (std::int64_t width = 0; width < 180; width += width < 36 ? 1 : 7) check_forms(full, width);
  }
}

TEST_P(SparseProducts, LongEmptyAndManyRows) {
  for (const DType dtype : kFloating) {
    for (const std::int64_t width : {1, 2, 37}) {
      check_forms(whole_numbers({300, 20}, dtype, 0.05), width);
      check_forms(whole_numbers({5, 2500}, dtype, 0.9), width);
    }
  }
}

TEST_P(SparseProducts, BandedWithUntouchedColumns) {
  const Tensor full = zeros({200, 260}, {.device = device()});
  for (const int offset : {-2, 0, 30}) assign(diagonal(full, offset), offset + 1);
  const Tensor dense = whole_numbers({200, 70}, DType::float64);
  const Tensor out = matstack::full({260, 70}, NAN, {.dtype = DType::float64, .device = device()});
  matmul_into(sparse_from_dense(full), dense, out, {.transpose = true});
  expect_same(out, matmul(transpose(full), dense));
}

TEST_P(SparseProducts, TooWideToCopyWhole) {
  constexpr std::int64_t kCols = 300'000;
  const SparseMatrix pick = one_hot(tensor<std::int64_t>({kCols - 1, 0}, {2}), kCols);
  const Tensor dense = reshape(arange(3.0 * kCols, {.device = device()}), {3, kCols});
  expect_near(matmul(dense, pick, {.transpose = true}),
              {299'999, 0, 599'999, 300'000, 899'999, 600'000});
}

TEST_P(SparseProducts, NoEntriesGiveZeros) {
  for (const Dims& shape : {Dims{0, 0}, Dims{0, 3}, Dims{3, 0}, Dims{2, 3}}) {
    check_forms(zeros(shape, {.device = device()}), 2);
  }
}

TEST_P(SparseProducts, AnyStrides) {
  for (const DType dtype : {DType::float32, DType::complex128}) {
    const Tensor full = whole_numbers({6, 6}, dtype, 0.5);
    const SparseMatrix sparse = sparse_from_dense(full);
    const auto layouts = [&] {
      const Tensor big = whole_numbers({12, 12}, dtype);
      const Tensor corner = slice(slice(big, 0, {1, 7}), 1, {3, 9});
      return std::vector<Tensor>{corner, transpose(corner), slice(corner, 0, {.step = -1}),
                                 slice(slice(big, 0, {.step = 2}), 1, {.step = -2})};
    };
    const std::vector<Tensor> owners = layouts();
    std::vector<View> inputs(owners.begin(), owners.end());
    inputs.push_back(inputs[0].conjugated());
    inputs.push_back(broadcast_to(at(inputs[0], 0, 0), {6, 6}));
    inputs.push_back(broadcast_to(slice(inputs[0], 1, {0, 1}), {6, 6}));
    for (const View& dense : inputs) {
      for (const Tensor& out : layouts()) {
        matmul_into(sparse, dense, out);
        expect_same(out, matmul(full, dense));
        matmul_into(dense, sparse, out);
        expect_same(out, matmul(dense, full));
        matmul_into(sparse, at(dense, 1, 2), at(out, 1, 4), {.transpose = true});
        expect_same(at(out, 1, 4), matmul(transpose(full), at(dense, 1, 2)));
        matmul_into(sparse, at(dense, 1, 2), at(out, 1, 4));
        expect_same(at(out, 1, 4), matmul(full, at(dense, 1, 2)));
      }
    }
  }
}

TEST_P(SparseProducts, WritesNothingBesideTheProduct) {
  const SparseMatrix sparse = sparse_from_dense(whole_numbers({5, 5}, DType::float32, 0.5));
  for (const std::int64_t width : {1, 3, 17, 70}) {
    const Tensor frame = full({7, width + 2}, 99, {.dtype = DType::float32, .device = device()});
    const Tensor inside = slice(slice(frame, 0, {1, -1}), 1, {1, -1});
    const Tensor dense = whole_numbers({5, width}, DType::float32);
    matmul_into(sparse, dense, inside);
    matmul_into(sparse, dense, inside, {.transpose = true});
    assign(inside, 99);
    EXPECT_TRUE(item<bool>(all(frame == 99)));
  }
}

TEST_P(SparseProducts, Stacks) {
  const Tensor full = whole_numbers({4, 5}, DType::complex64, 0.5);
  const Tensor right = whole_numbers({2, 3, 5, 2}, DType::complex64);
  expect_same(matmul(sparse_from_dense(full), right), matmul(full, right));
  const Tensor left = whole_numbers({3, 2, 4}, DType::complex64);
  expect_same(matmul(left, sparse_from_dense(full)), matmul(left, full));
}

TEST_P(SparseProducts, ProductMayOverlapTheDenseOperand) {
  const Tensor full = whole_numbers({8, 8}, DType::float64, 0.5);
  const Tensor dense = whole_numbers({8, 3}, DType::float64);
  const Tensor expected = matmul(full, dense);
  matmul_into(sparse_from_dense(full), dense, dense);
  expect_same(dense, expected);
}

TEST_P(SparseProducts, InfinityReachesOnlyTheEntriesThatMeetIt) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const SparseMatrix a = sparse_from_dense(tensor({1, 0, 0, 0, 2, 0, 0, 0, 0}, {3, 3}));
  for (const bool transposed : {false, true}) {
    const Tensor out = tensor({NAN, NAN, NAN}, {3});
    matmul_into(a, tensor({3, kInfinity, NAN}, {3}), out, {.transpose = transposed});
    EXPECT_EQ(out.to_vector<double>(), Doubles({3, kInfinity, 0}));
  }
}

TEST_P(SparseProducts, RefusesMisuse) {
  const SparseMatrix a = sparse_from_dense(tensor({1, 0, 2, 0, 3, 0}, {2, 3}));
  const Tensor square = whole_numbers({2, 2}, DType::float64);
  const Tensor tall = whole_numbers({3, 2}, DType::float64);
  expect_error<ArgumentError>([&] { (void)matmul(a, square); },
                              {"matmul: b has shape", "expected 3 rows for a sparse matrix"});
  expect_error<ArgumentError>([&] { (void)matmul(square, a, {.transpose = true}); },
                              {"matmul: a has shape", "expected 3 columns for the transpose"});
  expect_error<ArgumentError>([&] { (void)matmul(a, tensor({1}, {})); }, {"at least 1 axis"});
  expect_error<TypeError>([&] { (void)matmul(a, cast(tall, DType::float32)); },
                          {"b has type float32, expected float64"});
  expect_error<ArgumentError>([&] { matmul_into(a, tall, tall); }, {"product has shape"});
  expect_error<ArgumentError>(
      [&] {
        matmul_into(a, tall, MutableView(square.data<double>(), {2, 2}, {0, 1}, device()));
      },
      {"product has overlapping strides"});
  expect_error<ArgumentError>([&] { (void)sampled_matmul(square, square, a); },
                              {"sampled_matmul: b has shape"});
  expect_error<ArgumentError>([&] { (void)sampled_matmul(tall, transpose(tall), a); },
                              {"sampled_matmul: a has shape"});
  if (device().is_cuda()) {
    expect_error<ArgumentError>([&] { (void)matmul(a, Tensor(tall, Device::cpu())); },
                                {"b is on cpu"});
  }
}

TEST_P(SparseProducts, SampledAtAPattern) {
  const Tensor mask = whole_numbers({9, 11}, DType::float64, 0.3);
  for (const DType dtype : kFloating) {
    for (const std::int64_t depth : {0, 1, 8, 21}) {
      const Tensor a = whole_numbers({9, depth}, dtype);
      const Tensor b = whole_numbers({11, depth}, dtype);
      const Tensor row_major = cast(transpose(b), dtype);
      for (const View& right : {b.view().transposed(), b.view().adjoint(), row_major.view()}) {
        expect_same(to_dense(sampled_matmul(a, right, sparse_from_dense(mask))),
                    where(mask != 0, matmul(a, right), 0));
      }
    }
  }
}

TEST(SparseProductsOnCpu, ThreadsDoNotChangeTheBits) {
  Generator random(3);
  const MakeOptions single{.dtype = DType::float32};
  const SparseMatrix a = sparse_from_dense(
      where(random.uniform({700, 700}) < 0.4, random.normal({700, 700}, 0, 1, single), 0));
  for (const std::int64_t width : {1, 5, 150}) {
    const Tensor b = random.normal({700, width}, 0, 1, single);
    for (const bool transposed : {false, true}) {
      const auto products = [&](int threads) {
        const SparseMatmulOptions options{.context = {.threads = threads}, .transpose = transposed};
        return std::pair(matmul(a, b, options).to_vector<float>(),
                         matmul(transpose(b), a, options).to_vector<float>());
      };
      for (const int threads : {2, 3, 16}) EXPECT_TRUE(products(threads) == products(1));
    }
  }
}

}  // namespace
}  // namespace matstack::test
