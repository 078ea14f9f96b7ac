// Views, tensors and copies.
#include <complex>
#include <optional>

#include "support/fixture.h"

namespace matstack::test {

using Complexes = std::vector<std::complex<float>>;

TEST(Views, DescribeTheCallersMemory) {
  const Doubles values(24);
  const View view(values.data(), {2, 3, 4});
  EXPECT_EQ(view.dtype(), DType::float64);
  EXPECT_EQ(view.device(), Device::cpu());
  EXPECT_EQ(view.strides(), (Dims{12, 4, 1}));
  EXPECT_EQ(view.size(), 24);
  EXPECT_EQ(view.data<double>(), values.data());
  expect_error<TypeError>([&] { (void)view.data<float>(); }, {"float32", "float64"});
}

TEST(Views, TransposeAndConjugateInPlace) {
  const Complexes values(24);
  const View adjoint = View(values.data(), {2, 3, 4}).adjoint();
  EXPECT_EQ(adjoint.raw_data(), values.data());
  EXPECT_EQ(adjoint.shape(), (Dims{2, 4, 3}));
  EXPECT_EQ(adjoint.strides(), (Dims{12, 1, 4}));
  EXPECT_TRUE(adjoint.is_conjugated());
  EXPECT_FALSE(adjoint.conjugated().is_conjugated());
}

TEST(Views, RefuseImpossibleShapes) {
  const double value = 0;
  EXPECT_THROW(View(&value, {2, -1}), ArgumentError);
  EXPECT_THROW(View(&value, {1, 1}, Dims{1}), ArgumentError);
  EXPECT_THROW(Dims(std::vector<std::int64_t>(33, 1)), ArgumentError);
}

TEST(Views, TakeShapesOfAnyIntegerType) {
  const Doubles values(6);
  const std::vector<std::size_t> shape = {3, 2};
  enum { kOne = 1 };
  EXPECT_EQ(View(values.data(), shape, std::array{1, 3}).transposed().strides(), (Dims{3, 1}));
  EXPECT_EQ(Tensor(DType::float64, shape).shape(), (Dims{3, 2}));
  EXPECT_EQ(View(values.data(), {values.size(), kOne, std::integral_constant<int, 1>()}).shape(),
            (Dims{6, 1, 1}));
  EXPECT_THROW(View(values.data(), {SIZE_MAX}), ArgumentError);
  static_assert(!std::convertible_to<std::string, Dims> && !std::convertible_to<Doubles, Dims> &&
                !std::convertible_to<int, Dims>);
}

TEST(Views, GiveSingleElements) {
  Complexes values(6);
  const MutableView reversed(values.data() + 5, {2, 3}, {-3, -1});
  reversed.element<std::complex<float>>(0, -1) = {1, 2};
  reversed.mutable_transposed().element<std::complex<float>>(0, values.size() / 6) = 7;
  EXPECT_EQ(values, (Complexes{0, 0, 7, {1, 2}, 0, 0}));
  EXPECT_EQ(reversed.adjoint().element<std::complex<float>>(2, 0), std::complex<float>(1, -2));

  const double number = 5;
  const View one(&number, {1});
  EXPECT_EQ(View(&number, {}).element<double>(), 5);
  expect_error<TypeError>([&] { (void)one.element<float>(0); }, {"element", "float32", "float64"});
  expect_error<ArgumentError>([&] { (void)one.element<double>(1); },
                              {"index is (1,)", "shape (1,)"});
  EXPECT_THROW((void)one.element<double>(-2), ArgumentError);
  EXPECT_THROW((void)one.element<double>(0, 0), ArgumentError);
  expect_error<ArgumentError>([&] { (void)View(&number, {}, Device::cuda()).element<double>(); },
                              {"cuda:0", "expected cpu"});
}

MATSTACK_TEST_ON_EACH_DEVICE(Tensors);

TEST_P(Tensors, CopiesShareMemoryAndKeepItAlive) {
  std::optional<Tensor> original = tensor({1, 2, 3}, {3});
  const Tensor second = *original;
  EXPECT_EQ(second.raw_data(), original->raw_data());
  original.reset();
  const Tensor would_reuse_the_memory = tensor({7, 8, 9}, {3});
  EXPECT_EQ(second.device(), device());
  EXPECT_EQ(second.to_vector<double>(), (Doubles{1, 2, 3}));
}

TEST_P(Tensors, MayHaveNoAxesOrNoElements) {
  EXPECT_EQ(tensor({5}, {}).to_vector<double>(), Doubles{5});
  EXPECT_EQ(Tensor(DType::float64, {4, 0}, device()).to_vector<double>(), Doubles{});
}

TEST_P(Tensors, CopyReadsAnyStrides) {
  const Tensor source = tensor({1, 2, 3}, {3});
  const View reversed_twice(source.data<double>() + 2, {2, 3}, {0, -1}, device());
  for (const Device target : {device(), Device::cpu()}) {
    EXPECT_EQ(Tensor(reversed_twice, target).to_vector<double>(), (Doubles{3, 2, 1, 3, 2, 1}));
  }
}

TEST_P(Tensors, CopyWritesOnlyWhereTheStridesSay) {
  const Doubles values{1, 2};
  const Tensor target = tensor({9, 9, 9, 9}, {4});
  copy(View(values.data(), {2}), MutableView(target.data<double>(), {2}, Dims{2}, device()));
  EXPECT_EQ(target.to_vector<double>(), (Doubles{1, 9, 2, 9}));
}

TEST_P(Tensors, CopyConjugatesAndMayOverlap) {
  const Tensor z = tensor(Complexes{{1, 1}, {2, 2}, {3, 3}, {4, 4}}, {2, 2});
  copy(z.view().adjoint(), z);
  EXPECT_EQ(z.to_vector<std::complex<float>>(), (Complexes{{1, -1}, {3, -3}, {2, -2}, {4, -4}}));
}

TEST_P(Tensors, CopyNeitherConvertsNorReshapes) {
  const Tensor source = tensor({1, 2}, {2});
  expect_error<TypeError>([&] { copy(source, Tensor(DType::float32, {2})); }, {"copy", "float32"});
  expect_error<ArgumentError>(
      [&] {
        copy(source, Tensor(DType::float64, {2, 1}));
      },
      {"copy", "(2, 1)"});
}

}  // namespace matstack::test
