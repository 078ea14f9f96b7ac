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
