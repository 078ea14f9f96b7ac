// The forms that write to the caller's arrays.
#include "support/fixture.h"

namespace matstack::test {
namespace {

Tensor empty(const Dims& shape, Device device) { return {DType::float64, shape, device}; }

}  // namespace

MATSTACK_TEST_ON_EACH_DEVICE(Into);

TEST_P(Into, TheLuFamilyWritesEachOutput) {
  const Tensor a = tensor({0, 2, 4, 1}, {2, 2});
  const Tensor status = tensor(Statuses{7}, {});
  const Tensor lu = empty({2, 2}, device());
  const Tensor pivots(DType::int32, {2}, device());
  lu_factor_into(a, lu, pivots, status);
  expect_near(lu, {4, 1, 0, 2});
  EXPECT_EQ(pivots.to_vector<std::int32_t>(), (Statuses{1, 1}));
  EXPECT_EQ(status.to_vector<std::int32_t>(), Statuses{0});

  const Tensor x = empty({2}, device());
  lu_solve_into(lu, pivots, tensor({4, 6}, {2}), x, status);
  expect_near(x, {1, 2});

  const Tensor scalar = empty({}, device());
  const Tensor sign = empty({}, device());
  det_into(a, scalar);
  expect_near(scalar, {-8});
  slogdet_into(a, sign, scalar);
  expect_near(sign, {-1});
  expect_near(scalar, {2.0794415416798359});
}

TEST_P(Into, TheSvdWritesEachOutput) {
  const Tensor a = tensor({3, 4}, {2, 1});
  const Tensor status(DType::int32, {}, device());
  const Tensor u = empty({2, 1}, device());
  const Tensor s = empty({1}, device());
  const Tensor vh = empty({1, 1}, device());
  svd_into(a, u, s, vh, status, {.full_matrices = false});
  expect_near(s, {5});
  expect_near(matmul(u, vh), {0.6, 0.8});
  svdvals_into(tensor({5, 12}, {2, 1}), s, status);
  expect_near(s, {13});
}

TEST_P(Into, TheMatrixFunctionsWriteEachOutput) {
  const Tensor a = tensor({4}, {1, 1});
  const Tensor status(DType::int32, {}, device());
  const Tensor x = empty({1, 1}, device());
  const Tensor z = empty({1, 1}, device());
  sqrtm_into(a, x, status);
  expect_near(x, {2});
  logm_into(a, x, status);
  expm_into(x, x, status, {.hermitian = true});
  expect_near(x, {4});
  fractional_matrix_power_into(a, -1.5, x, status);
  expect_near(x, {0.125});
  solve_sylvester_into(a, a, a, x, status);
  expect_near(x, {0.5});
  schur_into(a, x, z, status);
  expect_near(x, {4});
  expect_near(z, {1});
  matrix_norm_into(tensor({3, 4}, {1, 2}), x, status, {.keepdims = true});
  expect_near(x, {5});
  logm_into(tensor({-1}, {1, 1}), x, status);
  EXPECT_EQ(status.to_vector<std::int32_t>(), Statuses{kNoPrincipalValue});
}

TEST_P(Into, ThePivotedAndBandedFamiliesWriteEachOutput) {
  const Tensor a = tensor({1, 0, 0, 4}, {2, 2});
  const Tensor status(DType::int32, {}, device());
  const Tensor rank(DType::int32, {}, device());
  const Tensor order(DType::int32, {2}, device());
  const Tensor q = empty({2, 2}, device());
  const Tensor r = empty({2, 2}, device());
  qr_pivoted_into(a, q, r, order);
  expect_near(matmul(q, r), {0, 1, 4, 0});
  EXPECT_EQ(order.to_vector<std::int32_t>(), (Statuses{1, 0}));
  cholesky_pivoted_into(a, r, order, rank, status);
  expect_near(r, {2, 0, 0, 1});
  EXPECT_EQ(rank.to_vector<std::int32_t>(), Statuses{2});
  cholesky_update_into(a, tensor({0, 3}, {2}), r, status);
  expect_near(r, {1, 0, 0, 5});

  const Tensor x = empty({2}, device());
  const Tensor b = tensor({3, 8}, {2});
  matvec_into(a, b, x);
  expect_near(x, {3, 32});
  solve_tridiagonal_into(tensor({4}, {1}), tensor({0, 0}, {2}), tensor({1}, {1}), b, x, status);
  expect_near(x, {2, 3});
  solve_banded_into(tensor({1, 2, 2, 0}, {2, 2}), b, 1, 0, x, status);
  expect_near(x, {3, 1});
  const Tensor statuses(DType::int32, {2}, device());
  solve_into(a, tensor({1, 8, 3, 4}, {2, 2}), r, statuses, {.vectors = true});
  expect_near(r, {1, 2, 3, 1});
}

TEST_P(Into, TheOtherFamiliesWriteEachOutput) {
  const Tensor a = tensor({4}, {1, 1});
  const Tensor b = tensor({16}, {1, 1});
  const Tensor status(DType::int32, {}, device());
  const Tensor rank(DType::int32, {}, device());
  const Tensor x = empty({1, 1}, device());
  const Tensor y = empty({1, 1}, device());
  const Tensor values = empty({1}, device());

  matrix_power_into(a, 3, x, status);
  expect_near(x, {64});
  solve_triangular_into(a, b, x, status);
  expect_near(x, {4});
  inv_triangular_into(a, x, status);
  expect_near(x, {0.25});
  cholesky_into(a, x, status);
  expect_near(x, {2});
  cholesky_solve_into(a, b, x, status);
  expect_near(x, {1});
  pinv_into(b, x, status);
  expect_near(x, {0.0625});
  lstsq_into(a, b, x, rank, status);
  expect_near(x, {4});
  EXPECT_EQ(rank.to_vector<std::int32_t>(), Statuses{1});
  matrix_rank_into(a, rank, status, {.rtol = 2});
  EXPECT_EQ(rank.to_vector<std::int32_t>(), Statuses{0});
  polar_into(a, x, y, status);
  expect_near(x, {1});
  expect_near(y, {4});
  qr_into(b, x, y);
  expect_near(matmul(x, x), {1});
  expect_near(matmul(x, y), {16});

  eigh_into(a, values, x, status);
  expect_near(values, {4});
  eigh_into(a, b, values, x, status);
  expect_near(values, {0.25});
  eigvalsh_into(b, values, status);
  expect_near(values, {16});
  eigvalsh_into(b, a, values, status);
  expect_near(values, {4});
  cond_into(a, MutableView(x.data<double>(), {}, device()), status);
  expect_near(x, {1});

  using Complexes = std::vector<std::complex<double>>;
  const Tensor spectrum(DType::complex128, {1}, device());
  eig_into(a, spectrum, Tensor(DType::complex128, {1, 1}, device()), status);
  EXPECT_EQ(spectrum.to_vector<std::complex<double>>(), Complexes{4.0});
  eigvals_into(b, spectrum, status);
  EXPECT_EQ(spectrum.to_vector<std::complex<double>>(), Complexes{16.0});
}

TEST_P(Into, AFailureIsOnlyAStatus) {
  const Tensor status(DType::int32, {2}, device());
  inv_into(tensor({0, 2}, {2, 1, 1}), empty({2, 1, 1}, device()), status);
  EXPECT_EQ(status.to_vector<std::int32_t>(), (Statuses{1, 0}));
}

TEST_P(Into, AStridedOutputKeepsItsGaps) {
  const Tensor memory = tensor({9, 9, 9, 9, 9, 9}, {6});
  const MutableView column_major(memory.data<double>(), {2, 2}, {1, 3}, device());
  matmul_into(tensor({1, 2}, {2, 1}), tensor({3, 4}, {1, 2}), column_major);
  expect_near(memory, {3, 6, 9, 4, 8, 9});
}

TEST_P(Into, AnOutputMayBeAnInput) {
  const Tensor a = tensor({1, 2, 3, 4}, {2, 2});
  const Tensor b = tensor({17, 37}, {2});
  const Tensor status(DType::int32, {}, device());
  matmul_into(a, a, a);
  expect_near(a, {7, 10, 15, 22});
  solve_into(a, b, b, status);
  expect_near(b, {1, 1});
}

TEST_P(Into, PolarNeedsNoP) {
  const Tensor status = tensor(Statuses{7, 7}, {2});
  const Tensor u = empty({2, 2, 2}, device());
  polar_u_into(tensor({0, -2, 3, 0, 3, 0, 0, -2}, {2, 2, 2}), u.mutable_transposed(), status,
               {.rotation = true});
  expect_near(u, {0, 1, -1, 0, 1, 0, 0, 1});
  EXPECT_EQ(status.to_vector<std::int32_t>(), (Statuses{0, 0}));

  // The p of these is too large for one piece of scratch. A row's u is the row over its length.
  constexpr std::int64_t kCount = 3, kLength = 1024;
  std::vector<std::complex<double>> rows(kCount * kLength);
  for (std::int64_t i = 0; i < kCount; ++i) rows[i * kLength + i] = {0, i + 2.0};
  const Tensor wide = tensor(rows, {kCount, 1, kLength});
  const Tensor statuses = tensor(Statuses(kCount, 7), {kCount});
  polar_u_into(wide, wide, statuses);
  rows = wide.to_vector<std::complex<double>>();
  for (std::int64_t i = 0; i < kCount; ++i) EXPECT_NEAR(rows[i * kLength + i].imag(), 1, 1e-14);
  check_status(statuses);
}

TEST_P(Into, CheckStatusKnowsAMissingPrincipalValue) {
  const Tensor status(DType::int32, {}, device());
  logm_into(tensor({-1}, {1, 1}), empty({1, 1}, device()), status);
  expect_error<LinAlgError>([&] { check_status(status); }, {"has no principal value"});
}

TEST_P(Into, AnOutputMayLieAheadOfItsInput) {
  constexpr std::int64_t kCount = 1000;
  Doubles expected(kCount + 1, 0.25);
  expected[0] = 4;
  const Tensor memory = tensor(Doubles(kCount + 1, 4), {kCount + 1});
  inv_into(View(memory.data<double>(), {kCount, 1, 1}, device()),
           MutableView(memory.data<double>() + 1, {kCount, 1, 1}, device()),
           Tensor(DType::int32, {kCount}, device()));
  expect_near(memory, expected);
}

TEST_P(Into, WrongOutputsAreRefused) {
  const Tensor a = tensor({1, 0, 0, 1}, {2, 2});
  const Tensor out = empty({2, 2}, device());
  const Tensor status(DType::int32, {}, device());
  const MutableView repeating(out.data<double>(), {2, 2}, {0, 1}, device());
  expect_error<ArgumentError>(
      [&] {
        inv_into(a, empty({2, 3}, device()), status);
      },
      {"inv", "(2, 3)", "(2, 2)"});
  expect_error<TypeError>([&] { inv_into(a, out, empty({}, device())); }, {"status", "int32"});
  expect_error<ArgumentError>([&] { inv_into(a, repeating, status); }, {"inv", "overlap"});
  expect_error<ArgumentError>([&] { svd_into(a, out, empty({2}, device()), out, status); },
                              {"svd", "overlap"});
}

}  // namespace matstack::test
