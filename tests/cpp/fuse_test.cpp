// Fused functions, against the single calls and plain arithmetic on the host.
#include <cmath>
#include <complex>
#include <string>
#include <tuple>

#include "support/fixture.h"
#include "support/matrices.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Fuse);

/// Far from singular, whatever its size.
Matrices sample(Index count, Index rows, Index cols, bool complex) {
  return {count, rows, cols, [=](Index matrix, Index i, Index j) {
            const auto angle = static_cast<double>(1 + 3 * matrix + 7 * i * i + 11 * j * (i + 2));
            const Scalar value(std::sin(angle), complex ? std::cos(2 * angle) : 0);
            return value / static_cast<double>(rows) +
                   (i == j ? 3.0 + static_cast<double>(i) : 0.0);
          }};
}

void expect_close(const Matrices& found, const Matrices& expected) {
  ASSERT_EQ(std::tuple(found.count(), found.rows(), found.cols()),
            std::tuple(expected.count(), expected.rows(), expected.cols()));
  const Matrices error = found + -1 * expected;
  for (Index i = 0; i < found.count(); ++i) EXPECT_LE(error.norm(i), 1e-12 * expected.norm(i));
}

TEST_P(Fuse, AChainOfAnySizeSolvesItsSystem) {
  const auto equalise = fuse([](auto h, auto y, auto noise) {
    const auto gram = matmul(adjoint(h), h) + noise * identity_like(matmul(adjoint(h), h));
    return std::tuple(solve(gram, matmul(adjoint(h), y), {.positive_definite = true}), gram);
  });
  for (const Index n : {3, 70}) {
    const Matrices h = sample(11, n + 2, n, true);
    const Matrices y = sample(11, n + 2, 2, false);
    const Tensor placed_h(h.to_tensor(DType::complex128), device());
    const Tensor placed_y(y.to_tensor(DType::float64), device());
    for (const double noise : {0.5, 2.0}) {
      const auto [x, gram] = equalise(placed_h, placed_y, noise).value();
      expect_close(gram, h.adjoint() * h + noise * identities(11, n));
      expect_close(Matrices(gram) * x, h.adjoint() * y);
    }
  }
}

// On a GPU these orders get a thread and a team. compute-sanitizer runs the tests of this name.
TEST_P(Fuse, GeneratedKernelsFilter) {
  const auto update = fuse([](auto p, auto h) {
    const auto hp = matmul(h, p);
    const auto gain = solve(matmul(hp, adjoint(h)), hp, {.positive_definite = true});
    return std::tuple(p - matmul(adjoint(gain), hp), gain);
  });
  for (const Index n : {4, 12, 20}) {
    const Matrices root = sample(37, n, n, false);
    const Matrices p = root * root.adjoint();
    const Matrices h = sample(37, n / 2, n, false);
    const Tensor flipped(p.adjoint().to_tensor(DType::float64), device());
    const auto [after, gain] =
        update(flipped.transposed(), Tensor(h.to_tensor(DType::float64), device())).value();
    expect_close(h * p * h.adjoint() * gain, h * p);
    expect_close(Matrices(after) + Matrices(gain).adjoint() * h * p, p);
  }
}

TEST_P(Fuse, GeneratedKernelsDecompose) {
  const auto rebuild = fuse([](auto a) {
    const auto [u, p] = polar(a);
    const auto [values, vectors] = eigh(p);
    return matmul(u, matmul(vectors * transpose(values), adjoint(vectors)));
  });
  for (const Index n : {3, 6}) {
    const Matrices a = sample(5, n, n, n > 3);
    const DType dtype = n > 3 ? DType::complex128 : DType::float64;
    expect_close(rebuild(Tensor(a.to_tensor(dtype), device())).value(), a);
  }
}

TEST_P(Fuse, EveryStepGivesWhatItsSingleCallDoes) {
  const auto steps = fuse([](auto a) {
    const auto [lu, pivots] = lu_factor(a);
    return std::array{lu_solve(lu, pivots, a, {.adjoint = true}),
                      matrix_power(a, -5),
                      inv_triangular(a, {.upper = true}),
                      solve_triangular(a, a, {.left = false}),
                      cholesky_solve(cholesky(a), a),
                      pinv(a),
                      lstsq(a, transpose(a))[0],
                      polar(a)[1],
                      qr(a)[1],
                      slogdet(a)[1] + det(a) / det(a) - 1,
                      svdvals(a) + svd(a)[1] - svdvals(a),
                      eigvalsh(a) + eigh(a)[0] - eigvalsh(a),
                      cond(a) * matrix_rank(a)};
  });
  for (const Index n : {3, 40}) {
    const Tensor a(sample(5, n, n, false).to_tensor(DType::float64), device());
    const Lu factors = lu_factor(a).value();
    const Matrices expected[] = {lu_solve(factors.lu, factors.pivots, a, {.adjoint = true}).value(),
                                 matrix_power(a, -5).value(),
                                 inv_triangular(a, {.upper = true}).value(),
                                 solve_triangular(a, a, {.left = false}).value(),
                                 cholesky_solve(cholesky(a).value(), a).value(),
                                 pinv(a).value(),
                                 lstsq(a, a.transposed()).value().solution,
                                 polar(a).value().p,
                                 qr(a).r,
                                 slogdet(a).logabsdet,
                                 svdvals(a).value(),
                                 eigvalsh(a).value(),
                                 static_cast<double>(n) * Matrices(cond(a).value())};
    const auto found = steps(a).value();
    for (std::size_t i = 0; i < found.size(); ++i) {
      SCOPED_TRACE(i);
      expect_close(found[i], expected[i]);
    }
  }
}

TEST_P(Fuse, FunctionsAndPivotedFactorsGiveWhatTheirSingleCallsDo) {
  const auto steps = fuse([](auto a) {
    return std::array{expm(logm(a)),
                      sqrtm(a, {.hermitian = true}),
                      fractional_matrix_power(a, -0.3),
                      solve_sylvester(a, a, a),
                      matrix_norm(schur(a)[0]),
                      qr_pivoted(a)[1],
                      cholesky_pivoted(a)[0],
                      cholesky_update(a, a),
                      solve_banded(block(a * a + 1, 0, 0, 1, a.cols()), a, 0, 0)};
  });
  for (const Index n : {3, 70}) {
    const Matrices given = sample(5, n, n, false);
    const Tensor a(given.to_tensor(DType::float64), device());
    const Matrices expected[] = {given,
                                 sqrtm(a, {.hermitian = true}).value(),
                                 fractional_matrix_power(a, -0.3).value(),
                                 0.5 * identities(5, n),
                                 matrix_norm(a).value(),
                                 qr_pivoted(a).r,
                                 cholesky_pivoted(a).value().l,
                                 cholesky_update(a, a).value(),
                                 Matrices(5, n, n, [&](Index m, Index i, Index j) {
                                   return given(m, i, j) / (given(m, 0, i) * given(m, 0, i) + 1.0);
                                 })};
    const auto found = steps(a).value();
    for (std::size_t i = 0; i < found.size(); ++i) {
      SCOPED_TRACE(i);
      expect_close(found[i], expected[i]);
    }
  }
}

TEST_P(Fuse, TridiagonalBandsAreColumns) {
  const auto residual = fuse([](auto a) {
    const Index n = a.rows();
    const Traced below = block(a, 1, 0, n - 1, 1);
    const Traced diagonal = block(a, 0, 1, n, 1) + 30;
    const Traced above = block(a, 0, 2, n - 1, 1);
    const Traced x = solve_tridiagonal(below, diagonal, above, a);
    const Traced none = 0 * block(a, 0, 0, 1, n);
    return diagonal * x + concat(none, below * block(x, 0, 0, n - 1, n), -2) +
           concat(above * block(x, 1, 0, n - 1, n), none, -2);
  });
  // The larger does not fit a chip, and so goes step by step.
  for (const Index n : {4, 200}) {
    const Matrices given = sample(5, n, n, false);
    expect_close(residual(Tensor(given.to_tensor(DType::float64), device())).value(), given);
  }
  const auto misused = fuse([](auto a) { return solve_tridiagonal(a, a, a, a); });
  EXPECT_THROW(std::ignore = misused(sample(1, 3, 3, false).to_tensor(DType::float64)),
               ArgumentError);
}

TEST_P(Fuse, BlocksJoinsSumsAndMaps) {
  const auto rearrange = fuse([](auto a) {
    const auto corner = block(a, 1, 0, 2, 2);
    const auto joined = concat(concat(corner, sum(corner, -1), -1), block(a, 0, 0, 1, 3), -2);
    return where(joined > 3, sqrt(joined), -maximum(joined, 0.5) * exp(sum(joined * 0, -2)));
  });
  for (const Index n : {3, 70}) {
    const Matrices a = sample(2, n, n, false);
    const Matrices expected(2, 3, 3, [&](Index matrix, Index i, Index j) {
      const auto at = [&](Index row, Index col) { return a(matrix, row, col).real(); };
      const double x = i == 2 ? at(0, j) : j == 2 ? at(i + 1, 0) + at(i + 1, 1) : at(i + 1, j);
      return x > 3 ? std::sqrt(x) : -std::max(x, 0.5);
    });
    expect_close(rearrange(Tensor(a.to_tensor(DType::float64), device())).value(), expected);
  }
}

TEST_P(Fuse, AFailureNamesItsLineAndBlanksOneMember) {
  constexpr int kLine = __LINE__ + 2;
  const auto two_steps = fuse([](auto a, auto b) {
    const auto factor = cholesky(a);
    return std::tuple(2 * a, solve(b, factor));
  });
  for (const Index n : {2, 70}) {
    Matrices a = identities(4, n);
    Matrices b = a;
    a(1, 1, 1) = -1;
    b(1, 0, 0) = b(3, 0, 0) = 0;
    const auto result = two_steps(Tensor(a.to_tensor(DType::float32), device()),
                                  Tensor(b.to_tensor(DType::float32), device()));
    EXPECT_EQ(result.status().to_vector<std::int32_t>(), (Statuses{0, 2, 0, 1}));
    const Matrices doubled = result.unchecked()[0];
    EXPECT_EQ(doubled(2, 0, 0), 2.0);
    EXPECT_TRUE(std::isnan(doubled(3, 0, 0).real()));
    const std::string line = "fuse_test.cpp:" + std::to_string(kLine) + ": cholesky";
    expect_error<LinAlgError>([&] { (void)result.value(); },
                              {line.c_str(), "2 of 4", "not positive definite"});
  }
}

TEST_P(Fuse, IntoWritesInPlaceAndTracesOnce) {
  int traces = 0;
  const auto turn = fuse([&](auto a, auto shift) {
    ++traces;
    return transpose(a) + shift;
  });
  const Tensor a = tensor({1, 2, 3, 4}, {1, 2, 2});
  const Tensor other(DType::float64, {1, 2, 2}, device());
  const Tensor status(DType::int32, {1}, device());
  turn.into({a}, status, a, 10);
  expect_near(a, {11, 13, 12, 14});
  turn.with_options({.context = {.threads = 1}}).into({other}, status, a, -1.0);
  expect_near(other, {10, 11, 12, 13});
  EXPECT_EQ(status.to_vector<std::int32_t>(), Statuses{0});
  EXPECT_EQ(traces, 1);
}

TEST_P(Fuse, MisuseIsNamed) {
  const Tensor a = tensor({1, 2, 3, 4, 5, 6}, {2, 3});
  const std::string line = "fuse_test.cpp:" + std::to_string(__LINE__ + 1);
  const auto square = fuse([](auto x, auto y) { return inv(x + y); });
  expect_error<ArgumentError>([&] { (void)square(a, a); }, {line.c_str(), "inv", "square"});
  expect_error<ArgumentError>([&] { (void)square(a, a.transposed()); },
                              {line.c_str(), "(2, 3) and (3, 2)"});
  expect_error<TypeError>([&] { (void)square(a, tensor<float>({1}, {1, 1})); }, {"argument 1"});
  const Tensor one = tensor({1}, {1, 1});
  expect_error<ArgumentError>([&] { square.into({a}, one, one, one); }, {"result 0", "(1, 1)"});
}

}  // namespace
}  // namespace matstack::test
