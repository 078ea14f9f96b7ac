// What release 0.2.0 pinned of device.h, by using each name. This copy never changes.
// tests/python/test_device_header.py judges the results on hard matrices, and on the GPU.
#include <gtest/gtest.h>
#include <matstack/device.h>

#include <complex>

namespace {

namespace md = matstack::device;
using Square = md::Matrix<double, 2>;
using Column = md::Vector<double, 2>;

constexpr Square kPositive = {4, 2, 2, 10};
constexpr double kNear = 1e-14;

template <int Rows, int Cols>
void expect_near(const md::Matrix<double, Rows, Cols>& found,
                 const md::Matrix<double, Rows, Cols>& expected) {
  for (int i = 0; i < Rows; ++i) {
    for (int j = 0; j < Cols; ++j) EXPECT_NEAR(found(i, j), expected.elements[i][j], kNear);
  }
}

TEST(DeviceHeader, Arithmetic) {
  const Square a = Square::generate([](int i, int j) { return 2 * i + j; });
  expect_near(a * a + 2.0 * Square::identity() - transpose(a) * 3.0, {4, -3, 3, 4});
  expect_near(-a, {0, -1, -2, -3});
  EXPECT_EQ(trace(a), 3);
}

TEST(DeviceHeader, LoadsAndStoresOtherComplexTypesWithStrides) {
  static_assert(std::is_same_v<md::Real<md::Complex<float>>, float>);
  const std::complex<float> columns[] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
  const auto a = md::Matrix<md::Complex<float>, 2>::load(columns, 1, 2);
  EXPECT_EQ(a(0, 1).re, 5);
  EXPECT_EQ(a(0, 1).im, 6);
  std::complex<float> rows[4];
  adjoint(a).store(rows);
  EXPECT_EQ(rows[1], std::complex<float>(3, -4));
}

TEST(DeviceHeader, OneThread) {
  const md::Result<double, 2, 1> x = solve(kPositive, Column{6, 12});
  expect_near(x.value, {1, 1});
  EXPECT_EQ(x.status, 0);
  EXPECT_EQ(inv(Square{1, 2, 2, 4}).status, 2);
  EXPECT_NEAR(det(kPositive), 36, kNear);
  const md::Result<double, 2> l = cholesky(kPositive);
  expect_near(l.value, {2, 0, 1, 3});
  expect_near(cholesky_solve(l.value, Column{6, 12}).value, {1, 1});

  const md::Qr<double, 2> factors = qr(kPositive);
  expect_near(factors.q * factors.r, kPositive);
  const md::Eigh<double, 2> system = eigh(Square{2, 1, 1, 2});
  expect_near(system.eigenvalues, {1, 3});
  expect_near(adjoint(system.eigenvectors) * system.eigenvectors, Square::identity());
  const md::Svd<double, 2> singular = svd(Square{0, -2, 3, 0});
  expect_near(singular.s, {3, 2});
  expect_near(singular.u * singular.vh, {0, -1, 1, 0});
  EXPECT_EQ(system.status + singular.status, 0);
}

TEST(DeviceHeader, LstsqCutsByDefaultAndAsAsked) {
  const md::Lstsq<double, 2> ones =
      lstsq(md::Matrix<double, 3, 2>{1, 1, 1, 1, 1, 1}, md::Vector<double, 3>{1, 2, 3});
  expect_near(ones.solution, {1, 1});
  EXPECT_EQ(ones.rank, 1);
  EXPECT_EQ(lstsq(Square{1, 0, 0, 0.01}, Column{1, 1}).rank, 2);
  EXPECT_EQ(lstsq(Square{1, 0, 0, 0.01}, Column{1, 1}, 0.1).rank, 1);
  EXPECT_EQ(lstsq(kPositive, Column{1, 1}, -1).status, -2);
}

TEST(DeviceHeader, PolarGivesAReflectionOrTheNearestRotation) {
  const Square a = {3, 0, 0, -2};
  const md::Polar<double, 2> reflected = md::polar<md::Nearest::unitary>(a);
  expect_near(reflected.u, {1, 0, 0, -1});
  const md::Polar<double, 2> rotated = md::polar<md::Nearest::rotation>(a);
  expect_near(rotated.u, Square::identity());
  expect_near(rotated.p, a);
  EXPECT_EQ(rotated.status, 0);
}

TEST(DeviceHeader, AGroupOfOne) {
  const md::Group<1> group;
  EXPECT_EQ(group.rank(), 0);
  const double elements[] = {1, 2, 3, 4};
  Square a;
  load(group, a, elements);
  group.sync();
  Square c;
  matmul(group, a, a, c);
  md::matmul<md::Op::none, md::Op::adjoint, md::Update::add>(group, a, a, c);
  md::matmul<md::Op::adjoint, md::Op::adjoint, md::Update::subtract>(group, a, a, c);
  expect_near(c, a * a + a * adjoint(a) - adjoint(a * a));

  md::Workspace<double, 2, 2, 2> workspace;
  md::Result<double, 2> x;
  solve(group, a, a, x, workspace);
  double stored[4];
  store(group, x.value, stored);
  expect_near(Square::load(stored), Square::identity());
}

TEST(DeviceHeader, EachGroupFormAndTheOrderOfItsFields) {
  const md::Group<1> group;
  md::Workspace<double, 2> workspace;
  md::Result<double, 2> result;
  const auto& [value, status] = result;
  inv(group, kPositive, result, workspace);
  expect_near(value * kPositive, Square::identity());
  EXPECT_NEAR(det(group, kPositive, workspace), 36, kNear);
  cholesky(group, kPositive, result, workspace);
  md::Result<double, 2, 1> x;
  cholesky_solve(group, value, Column{6, 12}, x, workspace);
  expect_near(x.value, {1, 1});

  md::Qr<double, 2> factors;
  const auto& [q, r] = factors;
  qr(group, kPositive, factors, workspace);
  expect_near(q * r, kPositive);
  md::Lstsq<double, 2> fit;
  const auto& [solution, rank, fit_status] = fit;
  lstsq(group, kPositive, Column{6, 12}, fit, workspace);
  expect_near(solution, {1, 1});
  lstsq(group, kPositive, Column{6, 12}, fit, workspace, 0.9);
  EXPECT_EQ(rank, 1);

  const Square a = {3, 0, 0, -2};
  md::Eigh<double, 2> system;
  const auto& [eigenvalues, eigenvectors, eigh_status] = system;
  eigh(group, a, system, workspace);
  expect_near(eigenvalues, {-2, 3});
  md::Svd<double, 2> singular;
  const auto& [u, s, vh, svd_status] = singular;
  svd(group, kPositive, singular, workspace);
  EXPECT_TRUE(&u == &singular.u && &vh == &singular.vh);
  EXPECT_NEAR(s(0) * s(1), 36, 1e-13);
  md::Polar<double, 2> parts;
  const auto& [unitary, p, polar_status] = parts;
  polar(group, a, parts, workspace);
  expect_near(unitary, {1, 0, 0, -1});
  md::polar<md::Nearest::rotation>(group, a, parts, workspace);
  expect_near(p, a);
  EXPECT_EQ(status | fit_status | eigh_status | svd_status | polar_status, 0);
  static_assert(md::Qr<float, 3, 2>::kOrder == 2 && md::Svd<float, 2, 3>::kOrder == 2);
  static_assert(md::Update::assign != md::Update::add);
}

}  // namespace
