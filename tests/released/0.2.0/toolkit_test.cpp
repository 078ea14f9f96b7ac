// What release 0.2.0 pinned of the toolkit. This copy never changes.
// Most breaks show as an error in compiling it.
#include <gtest/gtest.h>
#include <matstack/toolkit.h>
#include <matstack/toolkit/files.h>
#include <matstack/toolkit/tiled.h>

#include "support/pins.h"

namespace matstack::test {
namespace {

using Either = const ArrayOrNumber&;
using Shape = const Dims&;
using Sparse = const SparseMatrix&;
using Path = const std::filesystem::path&;

#define PIN_UNARY(name)                                   \
  PIN_WITH_OPTIONS(name, Tensor, ElementwiseOptions, In); \
  PIN_WITH_OPTIONS(name##_into, void, ElementwiseOptions, In, Out)
#define PIN_BINARY(name)                                              \
  PIN_WITH_OPTIONS(name, Tensor, ElementwiseOptions, Either, Either); \
  PIN_WITH_OPTIONS(name##_into, void, ElementwiseOptions, Either, Either, Out)

// clang-format off
PIN_UNARY(negative); PIN_UNARY(square); PIN_UNARY(abs); PIN_UNARY(sign); PIN_UNARY(sqrt);
PIN_UNARY(exp); PIN_UNARY(log); PIN_UNARY(sin); PIN_UNARY(cos); PIN_UNARY(tan); PIN_UNARY(sinh);
PIN_UNARY(cosh); PIN_UNARY(tanh); PIN_UNARY(real); PIN_UNARY(imag); PIN_UNARY(conj);
PIN_UNARY(angle); PIN_UNARY(is_nan); PIN_UNARY(is_finite); PIN_UNARY(floor); PIN_UNARY(ceil);
PIN_UNARY(trunc); PIN_UNARY(round); PIN_UNARY(expm1); PIN_UNARY(log1p); PIN_UNARY(log2);
PIN_UNARY(log10); PIN_UNARY(asin); PIN_UNARY(acos); PIN_UNARY(atan); PIN_UNARY(asinh);
PIN_UNARY(acosh); PIN_UNARY(atanh); PIN_UNARY(erf); PIN_UNARY(erfc); PIN_UNARY(erfinv);
PIN_UNARY(normal_cdf); PIN_UNARY(lgamma); PIN_UNARY(digamma); PIN_UNARY(logistic);
PIN_UNARY(logical_not);
PIN_BINARY(add); PIN_BINARY(subtract); PIN_BINARY(multiply); PIN_BINARY(minimum);
PIN_BINARY(maximum); PIN_BINARY(floor_divide); PIN_BINARY(remainder); PIN_BINARY(divide);
PIN_BINARY(pow); PIN_BINARY(make_complex); PIN_BINARY(atan2); PIN_BINARY(hypot); PIN_BINARY(equal);
PIN_BINARY(not_equal); PIN_BINARY(less); PIN_BINARY(less_equal); PIN_BINARY(greater);
PIN_BINARY(greater_equal); PIN_BINARY(logical_and); PIN_BINARY(logical_or);
// clang-format on
PIN_WITH_OPTIONS(where, Tensor, ElementwiseOptions, In, Either, Either);
PIN_WITH_OPTIONS(where_into, void, ElementwiseOptions, In, Either, Either, Out);

PIN_WITH_OPTIONS(zeros, Tensor, MakeOptions, Shape);
PIN_WITH_OPTIONS(ones, Tensor, MakeOptions, Shape);
PIN_WITH_OPTIONS(eye, Tensor, MakeOptions, Shape);
PIN_WITH_OPTIONS(full, Tensor, MakeOptions, Shape, const Number&);
PIN_WITH_OPTIONS(arange, Tensor, MakeOptions, const Number&);
PIN_WITH_OPTIONS(arange, Tensor, MakeOptions, const Number&, const Number&, const Number&);
PIN_WITH_OPTIONS(tensor, Tensor, MakeOptions, std::initializer_list<float>);
PIN_WITH_OPTIONS(tensor, Tensor, MakeOptions, std::initializer_list<std::initializer_list<float>>);
PIN_WITH_OPTIONS(cast, Tensor, CastOptions, In, DType);
PIN_WITH_OPTIONS(assign, void, CastOptions, Out, Either);
PIN_WITH_OPTIONS(item<double>, double, CastOptions, In);
PIN(broadcast_to, View, In, Shape);
PIN_WITH_OPTIONS(concatenate, Tensor, ConcatenateOptions, const std::vector<View>&);
PIN_WITH_OPTIONS(diagonal_matrix, Tensor, DiagonalMatrixOptions, In);
PIN_WITH_OPTIONS(kron, Tensor, KronOptions, In, In);
PIN_WITH_OPTIONS(to_string, std::string, PrintOptions, In);

PIN_WITH_OPTIONS(sum, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(prod, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(mean, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(min, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(max, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(argmin, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(argmax, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(all, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(any, Tensor, ReduceOptions, In);
PIN_WITH_OPTIONS(dot, Tensor, ReduceOptions, In, In);
PIN_WITH_OPTIONS(variance, Tensor, VarianceOptions, In);
PIN_WITH_OPTIONS(norm, Tensor, NormOptions, In);
PIN_WITH_OPTIONS(pairwise_distances, Tensor, DistanceOptions, In, In);
PIN_WITH_OPTIONS(cumulative_sum, Tensor, ScanOptions, In);
PIN_WITH_OPTIONS(cumulative_min, Tensor, ScanOptions, In);
PIN_WITH_OPTIONS(cumulative_max, Tensor, ScanOptions, In);
PIN_WITH_OPTIONS(sort, Tensor, SortOptions, In);
PIN_WITH_OPTIONS(argsort, Tensor, SortOptions, In);
PIN_WITH_OPTIONS(gather, Tensor, IndexOptions, In, In);
PIN_WITH_OPTIONS(scatter, void, IndexOptions, Out, In, Either);
PIN_WITH_OPTIONS(scatter_add, void, IndexOptions, Out, In, Either);

PIN_WITH_OPTIONS(sparse_from_triplets, SparseMatrix, SparseOptions, In, In, In, int64_t, int64_t);
PIN_WITH_OPTIONS(sparse_from_dense, SparseMatrix, SparseOptions, In);
PIN_WITH_OPTIONS(with_values, SparseMatrix, SparseOptions, Sparse, In);
PIN_WITH_OPTIONS(scale_rows, SparseMatrix, SparseOptions, Sparse, In);
PIN_WITH_OPTIONS(scale_columns, SparseMatrix, SparseOptions, Sparse, In);
PIN_WITH_OPTIONS(one_hot, SparseMatrix, OneHotOptions, In, int64_t);
PIN_WITH_OPTIONS(to_dense, Tensor, SparseOptions, Sparse);
PIN_WITH_OPTIONS(row_sums, Tensor, SparseOptions, Sparse);
PIN_WITH_OPTIONS(column_sums, Tensor, SparseOptions, Sparse);
PIN_WITH_OPTIONS(transpose, SparseMatrix, SparseOptions, Sparse);
PIN_WITH_OPTIONS(matmul, Tensor, SparseMatmulOptions, Sparse, In);
PIN_WITH_OPTIONS(matmul_into, void, SparseMatmulOptions, Sparse, In, Out);
PIN_WITH_OPTIONS(matmul, Tensor, SparseMatmulOptions, In, Sparse);
PIN_WITH_OPTIONS(matmul_into, void, SparseMatmulOptions, In, Sparse, Out);
PIN_WITH_OPTIONS(sampled_matmul, SparseMatrix, SparseOptions, In, In, Sparse);

PIN_WITH_OPTIONS(read_dense, Tensor, ReadOptions, Path);
PIN_WITH_OPTIONS(read_sparse, SparseMatrix, ReadOptions, Path);
PIN_WITH_OPTIONS(list_variables, std::vector<VariableInfo>, ListOptions, Path);
PIN_WITH_OPTIONS(write_dense, void, WriteOptions, Path, In);
PIN_WITH_OPTIONS(write_sparse, void, WriteOptions, Path, Sparse);
PIN_WITH_OPTIONS(write_variables, void, WriteOptions, Path, const std::vector<Variable>&);
static_assert(std::derived_from<FileError, Error>);
static_assert(count_from_zero<MatVersion::automatic, MatVersion::v5, MatVersion::v7_3>());

template <class A>
concept HasParts = requires(const A a) {
  { reshape(a, {1}) } -> Gives<A>;
  { permute(a, {0}) } -> Gives<A>;
  { transpose(a) } -> Gives<A>;
  { slice(a, 0, {.start = 0, .stop = 1, .step = 1}) } -> Gives<A>;
  { at(a, 0, 0) } -> Gives<A>;
  { diagonal(a) } -> Gives<A>;
  { diagonal(a, 1) } -> Gives<A>;
};
static_assert(HasParts<View> && HasParts<MutableView> && HasParts<Tensor>);

static_assert(requires(const Tensor a, std::ostream& out, Generator random, MakeOptions options,
                       const SparseMatrix sparse, const VariableInfo info, Context context) {
  { -a + 1 - 0.5F * a / std::complex<double>() } -> Gives<Tensor>;
  { !(((a == 1) & (a != 1)) | ((a < 1) & (a <= 1)) | ((a > 1) & (a >= 1))) } -> Gives<Tensor>;
  a += 1, a -= 1, a *= 1, a /= 1, a &= true, a |= true;
  out << a;

  Generator(1), Generator(1, 2), random.seed(), random.drawn();
  random.uniform({1}), random.uniform({1}, 0, a, options);
  random.normal({1}), random.normal({1}, 0, a, options);
  random.gamma({1}, 1), random.gamma({1}, 1, a, options);
  random.poisson({1}, 1), random.poisson({1}, a, options);
  random.binomial({1}, 1, 1), random.binomial({1}, 1, a, options);

  SparseMatrix(a, a, a, 1, 1), SparseMatrix(a, a, a, 1, 1, context);
  SparseMatrix(sparse, sparse.device()), SparseMatrix(sparse, sparse.device(), context);
  { sparse.rows() + sparse.cols() + sparse.nonzeros() } -> Gives<int64_t>;
  { sparse.dtype() } -> Gives<DType>;
  { sparse.row_offsets() } -> Gives<Tensor>;
  { sparse.column_indices() } -> Gives<Tensor>;
  { sparse.values() } -> Gives<Tensor>;
  VariableInfo{.name = "", .dtype = info.dtype, .shape = {}, .is_sparse = false};
  Variable{.name = "", .value = sparse}, Variable{"", a};
});

template <class Struct, class Value>
Field<Struct, Value> field(Value Struct::*member, std::type_identity_t<Value> by_default,
                           std::type_identity_t<Value> other) {
  return {member, std::move(by_default), std::move(other)};
}

template <class Options, class... More>
bool reduces(More... more) {
  return begins_with(field(&Options::axis, {}, 1), flag(&Options::keepdims, false), more...);
}

TEST(PublicApi, TheFieldsOfTheToolkitsOptions) {
  EXPECT_TRUE(begins_with<ElementwiseOptions>() && begins_with<CastOptions>() &&
              begins_with<KronOptions>() && begins_with<DiagonalMatrixOptions>() &&
              begins_with<SparseOptions>());
  EXPECT_TRUE(begins_with(field(&MakeOptions::dtype, {}, DType::int32),
                          field(&MakeOptions::device, Device::cpu(), Device::cuda())));
  EXPECT_TRUE(begins_with(field(&ConcatenateOptions::axis, 0, 1)));
  EXPECT_TRUE(
      begins_with(field(&PrintOptions::precision, 6, 1), field(&PrintOptions::threshold, 1000, 1)));
  EXPECT_TRUE(reduces<ReduceOptions>());
  EXPECT_TRUE(reduces<VarianceOptions>(field(&VarianceOptions::correction, 0, 1)));
  EXPECT_TRUE(reduces<NormOptions>(field(&NormOptions::p, 2, 1)));
  EXPECT_TRUE(begins_with(field(&DistanceOptions::p, 2, 1)));
  EXPECT_TRUE(begins_with(field(&ScanOptions::axis, -1, 1)));
  EXPECT_TRUE(!ScanOptions{}.keys && (ScanOptions{{}, 0, zeros({})}.keys));
  EXPECT_TRUE(begins_with(field(&SortOptions::axis, -1, 1), flag(&SortOptions::descending, false)));
  EXPECT_TRUE(begins_with(field(&IndexOptions::axis, -1, 1)));
  EXPECT_TRUE(begins_with(field(&OneHotOptions::dtype, DType::float64, DType::float32)));
  EXPECT_TRUE(begins_with(flag(&SparseMatmulOptions::transpose, false),
                          flag(&SparseMatmulOptions::conjugate, false)));
  EXPECT_TRUE(begins_with(field(&ReadOptions::variable, "", "x"),
                          field(&ReadOptions::device, Device::cpu(), Device::cuda()),
                          field(&ReadOptions::max_bytes, int64_t{1} << 32, 1)));
  EXPECT_TRUE(
      begins_with(field(&WriteOptions::variable, "A", "x"),
                  field(&WriteOptions::mat_version, MatVersion::automatic, MatVersion::v5)));
}

using Tiled = const TiledMatrix&;

PIN_WITH_OPTIONS(with_values, TiledMatrix, TiledOptions, Tiled, In);
PIN_WITH_OPTIONS(tiled_from_dense, TiledMatrix, TiledOptions, In, Tiled);
PIN_WITH_OPTIONS(to_dense, Tensor, TiledOptions, Tiled);
PIN_WITH_OPTIONS(row_sums, Tensor, TiledOptions, Tiled);
PIN_WITH_OPTIONS(column_sums, Tensor, TiledOptions, Tiled);
PIN_WITH_OPTIONS(matmul, Tensor, TiledMatmulOptions, Tiled, In);
PIN_WITH_OPTIONS(matmul, Tensor, TiledMatmulOptions, In, Tiled);
PIN_WITH_OPTIONS(matmul, Tensor, TiledMatmulOptions, Tiled, Sparse);
PIN_WITH_OPTIONS(matmul, Tensor, TiledMatmulOptions, Sparse, Tiled);
PIN_WITH_OPTIONS(add_matmul, void, TiledOptions, Tiled, In, In);
PIN_WITH_OPTIONS(add_matmul, void, TiledOptions, Tiled, In, Sparse);

static_assert(requires(const TiledMatrix tiled, const View view, Context context) {
  TiledMatrix({{.row = 0, .col = 0, .values = view}}, 1, 1);
  TiledMatrix(tiled.tiles(), 1, 1, context);
  TiledMatrix(tiled, tiled.device()), TiledMatrix(tiled, tiled.device(), context);
  { tiled.rows() + tiled.cols() } -> Gives<int64_t>;
  { tiled.dtype() } -> Gives<DType>;
  { tiled.tiles() } -> Gives<std::vector<TiledMatrix::Tile>>;
  { tiled.values() } -> Gives<Tensor>;
});

TEST(TiledOptions, KeepTheirFields) {
  EXPECT_TRUE(begins_with<TiledOptions>());
  EXPECT_TRUE(begins_with<TiledMatmulOptions>(flag(&TiledMatmulOptions::transpose, false),
                                              flag(&TiledMatmulOptions::conjugate, false)));
}

PIN_WITH_OPTIONS(convolution, Tensor, ConvolutionOptions, In, In);
PIN_WITH_OPTIONS(convolution_into, void, ConvolutionOptions, In, In, Out);
PIN_WITH_OPTIONS(convolution_transpose, Tensor, ConvolutionOptions, In, In);
PIN_WITH_OPTIONS(convolution_transpose_into, void, ConvolutionOptions, In, In, Out);
PIN_WITH_OPTIONS(convolution_filter_gradient, Tensor, ConvolutionOptions, In, In, const Dims&);
PIN_WITH_OPTIONS(convolution_filter_gradient_into, void, ConvolutionOptions, In, In, Out);

TEST(ConvolutionOptions, KeepTheirFields) {
  using Options = ConvolutionOptions;
  using Numbers = Field<Options, Dims>;
  EXPECT_TRUE(begins_with<Options>(
      Numbers{&Options::stride, {1}, {2}}, Numbers{&Options::padding, {0}, {3}},
      Numbers{&Options::output_padding, {0}, {4}}, flag(&Options::accumulate, false)));
}

PIN_WITH_OPTIONS(all_reduce, void, AllReduceOptions, const std::vector<MutableView>&);
static_assert(count_from_zero<Reduction::sum, Reduction::prod, Reduction::min, Reduction::max>());

TEST(AllReduceOptions, KeepTheirFields) {
  using Options = AllReduceOptions;
  EXPECT_TRUE(begins_with<Options>(
      Field<Options, Reduction>{&Options::reduction, Reduction::sum, Reduction::max},
      Field<Options, std::vector<void*>>{&Options::streams, {}, {nullptr}}));
}

}  // namespace
}  // namespace matstack::test
