// Eigen's matrices as inputs and outputs, judged by Eigen's own arithmetic.
#include <gtest/gtest.h>
#include <matstack/eigen.h>
#include <matstack/matstack.h>

#include <span>

namespace matstack {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Given, class Wanted>
constexpr bool kGives = std::is_same_v<decltype(view_of(std::declval<Given>())), Wanted>&&
    std::is_same_v<decltype(vector_view_of(std::declval<Given>(), Device::cuda())), Wanted>;

static_assert(kGives<Eigen::MatrixXd&, MutableView> && kGives<const Eigen::MatrixXd&, View>);
static_assert(kGives<Eigen::Map<Eigen::MatrixXd>, MutableView> &&
              kGives<Eigen::Map<const Eigen::MatrixXd>, View>);
static_assert(kGives<Eigen::Ref<Eigen::MatrixXd>&, MutableView> &&
              kGives<Eigen::Ref<const Eigen::MatrixXd>&, View>);
static_assert(kGives<std::vector<Eigen::Matrix3d>&, MutableView> &&
              kGives<const std::vector<Eigen::Matrix3d>&, View>);
static_assert(kGives<const std::span<Eigen::Matrix3d>&, MutableView> &&
              kGives<std::span<const Eigen::Matrix3d>, View>);

template <class Dense>
void expect_same_elements(const Dense& x) {
  const View view = view_of(x);
  ASSERT_TRUE(view.shape() == Dims({x.rows(), x.cols()}));
  for (Eigen::Index i = 0; i < x.rows(); ++i) {
    for (Eigen::Index j = 0; j < x.cols(); ++j) {
      EXPECT_EQ(view.element<typename Dense::Scalar>(i, j), x.coeff(i, j));
    }
  }
}

TEST(EigenViews, ReadEachKindOfMatrix) {
  const Eigen::MatrixXd columns = Eigen::MatrixXd::Random(5, 4);
  const RowMajor rows = columns;
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  expect_same_elements(columns);
  expect_same_elements(rows);
  expect_same_elements(columns.block(1, 2, 3, 2));
  expect_same_elements(rows.block<2, 3>(2, 1).transpose());
  expect_same_elements(columns.row(2));
  expect_same_elements(rows.col(1));
  expect_same_elements(columns.diagonal());
  expect_same_elements(Eigen::Ref<const Eigen::MatrixXd>(columns.topRows(2)));
  expect_same_elements(Eigen::Map<const RowMajor, 0, Strides>(rows.data(), 2, 3, {7, 2}));
  expect_same_elements(Eigen::Array22cf{{1, 2}, {3, {4, 5}}});
  EXPECT_EQ(view_of(Eigen::MatrixXd(0, 3)).size(), 0);
  EXPECT_TRUE(view_of(columns, Device::cuda(1)).device() == Device::cuda(1));
}

TEST(EigenViews, AResultFillsItsBlockAndNoMore) {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(3, 2);
  RowMajor out = RowMajor::Zero(5, 5);
  matmul_into(view_of(a), view_of(a.transpose()), view_of(out.block(1, 2, 3, 3)));
  out.block(1, 2, 3, 3) -= a.lazyProduct(a.transpose());
  EXPECT_LT(out.norm(), 1e-14);
}

TEST(EigenViews, StacksOfFixedSizeMatricesAreReadAndWritten) {
  using Wide = Eigen::Matrix<std::complex<float>, 2, 3, Eigen::RowMajor>;
  std::vector<Wide> a(20);
  for (Wide& matrix : a) matrix.setRandom();
  std::vector<Eigen::Matrix2cf> u(20);
  std::array<Eigen::Vector2f, 20> s;
  Eigen::Matrix<std::complex<float>, 2, 3> vh[20];
  Eigen::VectorXi status = Eigen::VectorXi::Ones(20);
  svd_into(view_of(std::span<const Wide>(a)), view_of(u), vector_view_of(s), view_of(vh),
           vector_view_of(status), {.full_matrices = false});
  EXPECT_TRUE(status.isZero());
  for (int i = 0; i < 20; ++i) EXPECT_LT((u[i] * s[i].asDiagonal() * vh[i] - a[i]).norm(), 1e-5);
  EXPECT_TRUE(view_of(std::vector<Wide>()).shape() == Dims({0, 2, 3}));
}

TEST(EigenViews, AVectorIsAColumnUnlessAsked) {
  Eigen::MatrixXd a = Eigen::MatrixXd::Zero(3, 2);
  EXPECT_TRUE(view_of(a.col(1)).shape() == Dims({3, 1}));
  vector_view_of(a.col(1)).element<double>(2) = 5;
  EXPECT_EQ(vector_view_of(a.row(2)).element<double>(1), 5);
  EXPECT_EQ(a(2, 1), 5);
  EXPECT_THROW((void)vector_view_of(a), ArgumentError);
}

TEST(EigenViews, TheManualsCode) {
  namespace ms = matstack;
#include "eigen_manual.inc"
}

}  // namespace
}  // namespace matstack
