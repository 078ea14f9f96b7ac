// Making sparse matrices, and turning them into other forms.
#include <matstack/toolkit/sparse.h>

#include <cmath>
#include <complex>
#include <limits>
#include <map>
#include <random>
#include <utility>

#include "support/fixture.h"

namespace matstack::test {
namespace {

using Indices = std::vector<std::int64_t>;

class SparseMatrices : public OnDevice {
 protected:
  static Tensor indices(const Indices& values) { return tensor(values, {std::ssize(values)}); }
  static Tensor reals(const Doubles& values) { return tensor(values, {std::ssize(values)}); }

  /// 1 0 2 0
  /// 0 0 0 0
  /// 0 3 4 0
  static SparseMatrix example() {
    return {indices({0, 2, 2, 4}), indices({0, 2, 1, 2}), reals({1, 2, 3, 4}), 3, 4};
  }
};
INSTANTIATE_TEST_SUITE_P(, SparseMatrices, testing::Values(Device::cpu(), Device::cuda()),
                         [](const auto& test) { return name_of(test.param); });

void expect_rows(const SparseMatrix& a, const Indices& offsets, const Indices& columns,
                 const Doubles& values) {
  EXPECT_EQ(a.row_offsets().to_vector<std::int64_t>(), offsets);
  EXPECT_EQ(a.column_indices().to_vector<std::int64_t>(), columns);
  EXPECT_EQ(a.values().to_vector<double>(), values);
}

TEST_P(SparseMatrices, DescribesItself) {
  const SparseMatrix a = example();
  EXPECT_EQ(Dims({a.rows(), a.cols(), a.nonzeros()}), Dims({3, 4, 4}));
  EXPECT_EQ(a.dtype(), DType::float64);
  EXPECT_EQ(a.device(), device());
  EXPECT_EQ(to_dense(a).shape(), Dims({3, 4}));
  EXPECT_EQ(to_dense(a).to_vector<double>(), Doubles({1, 0, 2, 0, 0, 0, 0, 0, 0, 3, 4, 0}));
}

TEST_P(SparseMatrices, CopyToADeviceHasItsOwnMemory) {
  const SparseMatrix a = example();
  const SparseMatrix host(a, Device::cpu());
  copy(reals({0, 0, 0, 0}), a.values());
  EXPECT_EQ(host.device(), Device::cpu());
  expect_rows(host, {0, 2, 2, 4}, {0, 2, 1, 2}, {1, 2, 3, 4});
}

TEST_P(SparseMatrices, TakesStridedInt32Indices) {
  const Tensor storage = tensor<std::int32_t>({0, 2, 1, 0, 2, 9}, {6});
  const View offsets(storage.data<std::int32_t>(), {3}, {2}, device());
  const View columns(storage.data<std::int32_t>() + 3, {2}, {-2}, device());
  expect_rows(SparseMatrix(offsets, columns, reals({5, 6}), 2, 3), {0, 1, 2}, {0, 2}, {5, 6});
}

TEST_P(SparseMatrices, RefusesWhatIsNotCompressedRows) {
  const auto refused = [](const Indices& offsets, const Indices& columns, const char* words) {
    expect_error<ArgumentError>(
        [&] {
          SparseMatrix(indices(offsets), indices(columns), reals({1, 2, 3}), 2, 4);
        },
        {"SparseMatrix: ", words});
  };
  refused({0, 3}, {0, 1, 2}, "row_offsets has shape");
  refused({1, 2, 3}, {0, 1, 2}, "row_offsets[0] is 1, expected 0");
  refused({0, 9, 3}, {0, 1, 2}, "row_offsets[2] is 3, expected at least the 9");
  refused({0, 1, 2}, {0, 1, 2}, "row_offsets[2] is 2, expected 3");
  refused({0, 1, 3}, {0, 1}, "column_indices has shape");
  refused({0, 1, 3}, {0, 1, 4}, "column_indices[2] is 4, expected at least 0 and less than 4");
  refused({0, 1, 3}, {-1, 1, 2}, "column_indices[0] is -1");
  refused({0, 1, 3}, {0, 2, 1}, "column_indices[2] is 1, expected more than the 2");
  refused({0, 1, 3}, {0, 2, 2}, "in row 1");
  expect_error<TypeError>(
      [] {
        SparseMatrix(reals({0, 1}), indices({0}), reals({1}), 1, 1);
      },
      {"row_offsets has type float64, expected int32 or int64"});
  expect_error<TypeError>(
      [] {
        SparseMatrix(indices({0, 1}), indices({0}), indices({1}), 1, 1);
      },
      {"values has type int64"});
  expect_error<ArgumentError>([] { SparseMatrix(indices({0}), indices({}), reals({}), 0, -1); },
                              {"cols is -1"});
}

TEST_P(SparseMatrices, TripletsAreSortedAndSummedInOrder) {
  // Only in the order given do the three at (2, 1) sum to 0, which stays an entry.
  const SparseMatrix a =
      sparse_from_triplets(indices({2, 0, 2, 0, 2, 2}), indices({1, 3, 1, 0, 0, 1}),
                           reals({1, 2, 1e20, 3, 4, -1e20}), 4, 5);
  expect_rows(a, {0, 2, 2, 4, 4}, {0, 3, 0, 1}, {3, 2, 4, 0});
}

TEST_P(SparseMatrices, ManyTripletsMatchAMap) {
  std::mt19937 random(1);
  Indices rows, columns;
  Doubles values;
  std::map<std::pair<std::int64_t, std::int64_t>, double> sums;
  for (int i = 0; i < 30000; ++i) {
    rows.push_back(random() % 300);
    columns.push_back(random() % 200);
    values.push_back(std::sin(i));
    sums[{rows.back(), columns.back()}] += values.back();
  }
  Indices offsets(301), sorted_columns;
  Doubles sorted_values;
  for (const auto& [position, sum] : sums) {
    sorted_columns.push_back(position.second);
    sorted_values.push_back(sum);
    offsets[position.first + 1] = std::ssize(sorted_values);
  }
  const SparseMatrix a = sparse_from_triplets(indices(rows), indices(columns), reals(values), 300,
                                              200, {.context = {.threads = 3}});
  expect_rows(a, offsets, sorted_columns, sorted_values);
  expect_rows(transpose(transpose(a)), offsets, sorted_columns, sorted_values);
  expect_rows(sparse_from_dense(to_dense(a)), offsets, sorted_columns, sorted_values);
}

TEST_P(SparseMatrices, ColumnsCostNoMemory) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  const SparseMatrix a =
      sparse_from_triplets(indices({1, 1}), indices({kMost - 1, 7}), reals({1, 2}), 2, kMost);
  expect_rows(a, {0, 0, 2}, {7, kMost - 1}, {2, 1});
  expect_error<OutOfMemoryError>([&] { (void)to_dense(a); }, {"to_dense: out of memory"});
  expect_error<OutOfMemoryError>([&] { (void)transpose(a); }, {"transpose: out of memory"});
}

TEST_P(SparseMatrices, RefusesBadTriplets) {
  const auto refused = [](const Indices& rows, const Indices& columns, const char* words) {
    expect_error<ArgumentError>(
        [&] {
          (void)sparse_from_triplets(indices(rows), indices(columns), reals({1, 2}), 2, 3);
        },
        {"sparse_from_triplets: ", words});
  };
  refused({0, 2}, {0, 0}, "row_indices[1] is 2, expected at least 0 and less than 2");
  refused({0, 1}, {-5, 0}, "column_indices[0] is -5");
  refused({0}, {0, 0}, "row_indices has shape");
}

TEST_P(SparseMatrices, FromDenseKeepsNanAndDropsNegativeZero) {
  const SparseMatrix a = sparse_from_dense(tensor({0, NAN, -0.0, 5}, {2, 2}));
  EXPECT_EQ(a.column_indices().to_vector<std::int64_t>(), Indices({1, 1}));
  EXPECT_TRUE(std::isnan(a.values().to_vector<double>()[0]));
  expect_error<ArgumentError>([] { (void)sparse_from_dense(reals({1})); }, {"expected 2 axes"});
}

TEST_P(SparseMatrices, FromAnAdjointView) {
  using Z = std::complex<float>;
  const Tensor dense = tensor<Z>({{0, 1}, 0, 0, 0, {2, 3}, 4}, {2, 3});
  EXPECT_EQ(to_dense(sparse_from_dense(dense.view().adjoint())).to_vector<Z>(),
            std::vector<Z>({{0, -1}, 0, 0, {2, -3}, 0, 4}));
}

TEST_P(SparseMatrices, Transposes) {
  const SparseMatrix transposed = transpose(example());
  EXPECT_EQ(transposed.cols(), 3);
  expect_rows(transposed, {0, 1, 2, 4, 4}, {0, 2, 0, 2}, {1, 3, 2, 4});
}

TEST_P(SparseMatrices, OneHot) {
  const SparseMatrix a = one_hot(indices({2, 0, 2}), 4);
  EXPECT_EQ(a.cols(), 4);
  expect_rows(a, {0, 1, 2, 3}, {2, 0, 2}, {1, 1, 1});
  EXPECT_EQ(one_hot(indices({}), 4, {.dtype = DType::complex64}).dtype(), DType::complex64);
  expect_error<ArgumentError>(
      [] {
        (void)one_hot(indices({0, 4}), 4);
      },
      {"one_hot: indices[1] is 4"});
  expect_error<TypeError>([] { (void)one_hot(indices({0}), 4, {.dtype = DType::int32}); },
                          {"one_hot: the result has type int32"});
}

TEST_P(SparseMatrices, Sums) {
  EXPECT_EQ(row_sums(example()).to_vector<double>(), Doubles({3, 0, 7}));
  EXPECT_EQ(column_sums(example()).to_vector<double>(), Doubles({1, 3, 6, 0}));
}

TEST_P(SparseMatrices, SumsSinglePrecisionInDouble) {
  using Z = std::complex<float>;
  const SparseMatrix a = sparse_from_dense(tensor<Z>({{1e8, 2}, {1, 3}, {-1e8, 4}}, {1, 3}));
  EXPECT_EQ(row_sums(a).to_vector<Z>()[0], Z(1, 9));
  EXPECT_EQ(column_sums(transpose(a)).to_vector<Z>()[0], Z(1, 9));
}

TEST_P(SparseMatrices, ScalingKeepsThePattern) {
  const SparseMatrix a = example();
  expect_rows(scale_rows(a, reals({10, NAN, 0})), {0, 2, 2, 4}, {0, 2, 1, 2}, {10, 20, 0, 0});
  expect_rows(scale_columns(a, reals({1, 10, 100, NAN})), {0, 2, 2, 4}, {0, 2, 1, 2},
              {1, 200, 30, 400});
  EXPECT_EQ(a.values().to_vector<double>(), Doubles({1, 2, 3, 4}));
  expect_error<ArgumentError>(
      [&] {
        (void)scale_columns(a, reals({1, 2, 3}));
      },
      {"scale_columns: factors has shape"});
  expect_error<TypeError>(
      [&] {
        (void)scale_rows(a, indices({1, 2, 3}));
      },
      {"scale_rows: factors has type int64, expected float64"});
}

TEST_P(SparseMatrices, WithOtherValues) {
  expect_rows(with_values(example(), reals({5, 6, 7, 8})), {0, 2, 2, 4}, {0, 2, 1, 2},
              {5, 6, 7, 8});
  EXPECT_EQ(with_values(example(), tensor<float>({1, 2, 3, 4}, {4})).dtype(), DType::float32);
  expect_error<ArgumentError>([] { (void)with_values(example(), reals({1})); },
                              {"with_values: values has shape"});
}

TEST_P(SparseMatrices, MayBeEmpty) {
  for (const auto& [rows, cols] : {std::pair{0, 0}, {0, 3}, {3, 0}, {2, 3}}) {
    const SparseMatrix a = sparse_from_triplets(indices({}), indices({}), reals({}), rows, cols);
    expect_rows(a, Indices(rows + 1), {}, {});
    expect_rows(transpose(a), Indices(cols + 1), {}, {});
    expect_rows(sparse_from_dense(to_dense(a)), Indices(rows + 1), {}, {});
    EXPECT_EQ(to_dense(a).to_vector<double>(), Doubles(rows * cols));
    EXPECT_EQ(row_sums(scale_rows(a, reals(Doubles(rows)))).to_vector<double>(), Doubles(rows));
    EXPECT_EQ(column_sums(scale_columns(a, reals(Doubles(cols)))).to_vector<double>(),
              Doubles(cols));
  }
}

}  // namespace
}  // namespace matstack::test
