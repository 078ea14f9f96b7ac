#include <matstack/ragged.h>

#include <algorithm>

#include "toolkit/dense.h"

namespace matstack::test {
namespace {

MATSTACK_TEST_ON_EACH_DEVICE(Raggeds);

View member_of(const Ragged& batch, std::int64_t i) { return batch[i]; }
View member_of(const Tensor& numbers, std::int64_t i) { return at(numbers.view(), 0, i); }

Ragged ragged_of(const std::vector<Tensor>& members) {
  return Ragged(std::vector<View>(members.begin(), members.end()));
}

/// `call(a, b)` takes batches or single members, and must give the same for both.
template <class Call>
void expect_as_singles(const Ragged& a, const Ragged& b, const Call& call, const char* text) {
  const auto result = call(a, b);
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const Tensor expected = call(a[i], b[i]);
    const View found = member_of(result, i);
    ASSERT_EQ(found.shape(), expected.shape()) << text;
    if (expected.size() == 0) continue;
    const Tensor error = cast(found, DType::complex128) - cast(expected, DType::complex128);
    EXPECT_LE(item<double>(norm(error)),
              1e-10 * item<double>(norm(cast(expected, DType::complex128))))
        << text << ", member " << i;
  }
}

const auto first = [](const auto& results) {
  const auto& [one, two] = results;
  return one;
};
const auto second = [](const auto& results) {
  const auto& [one, two] = results;
  return two;
};
const auto first_of_three = [](const auto& results) {
  const auto& [u, s, vh] = results;
  return u;
};

#define EXPECT_AS_SINGLES(...)                                                                    \
  expect_as_singles(                                                                              \
      squares, sides,                                                                             \
      []([[maybe_unused]] const auto& a, [[maybe_unused]] const auto& b) { return __VA_ARGS__; }, \
      #__VA_ARGS__)

TEST_P(Raggeds, EachFunctionPassesOnItsOptions) {
  // Either triangle is positive definite, but they differ.
  Generator random(1);
  std::vector<Tensor> matrices, talls;
  for (const std::int64_t n : {3, 2, 3, 1, 4, 2}) {
    matrices.push_back(random.uniform({n, n}, -1, 1, {.device = device()}));
    diagonal(matrices.back()) +=
        2 * arange(2, n + 2, 1, {.dtype = DType::float64, .device = device()});
    talls.push_back(
        random.normal({n, std::max<std::int64_t>(n - 1, 1)}, 0, 1, {.device = device()}));
  }
  const Ragged listed = ragged_of(matrices), sides = ragged_of(talls);
  const Tensor data = listed.pack();
  const Ragged squares =
      Ragged::packed(data, tensor<int>({3, 3, 2, 2, 3, 3, 1, 1, 4, 4, 2, 2}, {6, 2}));
  for (int i = 0; i < 6; ++i)
    EXPECT_TRUE(holds(squares[i], matrices[i].shape(), values_of(matrices[i])));

  EXPECT_AS_SINGLES(matmul(a, b));
  EXPECT_AS_SINGLES(matrix_power(a, -2).value());
  EXPECT_AS_SINGLES(solve(a, b, {.pivot = false}).value());
  EXPECT_AS_SINGLES(solve(a, b, {.positive_definite = true}).value());
  EXPECT_AS_SINGLES(inv(a).value());
  EXPECT_AS_SINGLES(det(a));
  EXPECT_AS_SINGLES(second(slogdet(a)));
  EXPECT_AS_SINGLES(first(lu_factor(matmul(a, second(eigh(a).value())), {.pivot = false}).value()));
  EXPECT_AS_SINGLES(lu_solve(a, second(lu_factor(a).value()), b, {.adjoint = true}).value());
  EXPECT_AS_SINGLES(solve_triangular(a, a, {.upper = true, .left = false}).value());
  EXPECT_AS_SINGLES(solve_triangular(a, b, {.unit_diagonal = true}).value());
  EXPECT_AS_SINGLES(inv_triangular(a, {.upper = true}).value());
  EXPECT_AS_SINGLES(inv_triangular(a, {.unit_diagonal = true}).value());
  EXPECT_AS_SINGLES(cholesky(a, {.upper = true}).value());
  EXPECT_AS_SINGLES(cholesky_solve(a, b, {.upper = true}).value());
  EXPECT_AS_SINGLES(first(qr(b, {.mode = QrMode::complete})));
  EXPECT_AS_SINGLES(second(lstsq(a, b, {.rtol = 0.8}).value()));
  EXPECT_AS_SINGLES(first(lstsq(a, b, {.rtol = 0.8, .full_rank = true}).value()));
  EXPECT_AS_SINGLES(first_of_three(svd(b, {.full_matrices = false}).value()));
  EXPECT_AS_SINGLES(svdvals(b).value());
  EXPECT_AS_SINGLES(pinv(a, {.rtol = 0.8}).value());
  EXPECT_AS_SINGLES(matrix_rank(a, {.rtol = 0.8}).value());
  EXPECT_AS_SINGLES(cond(a).value());
  EXPECT_AS_SINGLES(first(polar(a, {.rotation = true}).value()));
  EXPECT_AS_SINGLES(first(eigh(a, {.upper = true}).value()));
  EXPECT_AS_SINGLES(first(eigh(inv(a).value(), a, {.upper = true}).value()));
  EXPECT_AS_SINGLES(eigvalsh(a, {.upper = true}).value());
  EXPECT_AS_SINGLES(eigvalsh(inv(a).value(), a, {.upper = true}).value());
  EXPECT_AS_SINGLES(first(eig(a).value()));
  EXPECT_AS_SINGLES(eigvals(a).value());
  EXPECT_AS_SINGLES(matvec(a, svdvals(a).value()));
  EXPECT_AS_SINGLES(first_of_three(cholesky_pivoted(a, {.rtol = 0.8}).value()));
  EXPECT_AS_SINGLES(cholesky_update(a, inv(a).value(), {.upper = true}).value());
  EXPECT_AS_SINGLES(cholesky_update(a, inv(a).value(), {.downdate = true}).value());
  EXPECT_AS_SINGLES(first_of_three(qr_pivoted(b, {.mode = QrMode::complete})));
  EXPECT_AS_SINGLES(matrix_norm(b, {.ord = MatrixNorm::one}).value());
  EXPECT_AS_SINGLES(first(schur(a).value()));
  EXPECT_AS_SINGLES(solve_sylvester(a, inv(a).value(), matmul(a, a)).value());
  EXPECT_AS_SINGLES(expm(a, {.hermitian = true}).value());
  EXPECT_AS_SINGLES(logm(a, {.hermitian = true}).value());
  EXPECT_AS_SINGLES(sqrtm(a, {.hermitian = true}).value());
  EXPECT_AS_SINGLES(fractional_matrix_power(a, 0.3, {.hermitian = true}).value());
}

TEST_P(Raggeds, BandedSystems) {
  const auto vectors = [](const Doubles& first_values, const Doubles& second_values) {
    return ragged_of({tensor(first_values, {std::ssize(first_values)}),
                      tensor(second_values, {std::ssize(second_values)})});
  };
  const Ragged b = vectors({4, 8}, {6});
  const auto x = solve_tridiagonal(vectors({0}, {}), vectors({2, 4}, {2}), vectors({1}, {}), b);
  EXPECT_TRUE(holds(x.value().pack(), {3}, {1, 2, 3}, 1e-15));
  const Ragged bands = ragged_of({tensor({0, 1, 2, 4}, {2, 2}), tensor({0, 2}, {2, 1})});
  EXPECT_TRUE(holds(solve_banded(bands, b, 0, 1).value().pack(), {3}, {1, 2, 3}, 1e-15));
  expect_error<ArgumentError>([&] { (void)matrix_norm(bands, {.keepdims = true}); }, {"keepdims"});
}

TEST_P(Raggeds, PackedDataHasAnyStrideAndIsBorrowed) {
  const Value i(0, 1);
  const Tensor data = tensor_of({4.0 * i, 1, 0, 0, 1, 2}, DType::complex64, {6}, device());
  const View reversed = slice(data, 0, {.step = -1}).conjugated();
  const Ragged a = Ragged::packed(reversed, matstack::tensor({{1, 1}, {2, 2}, {0, 0}, {1, 1}}));
  EXPECT_TRUE(holds(a[-1], {1, 1}, {-4.0 * i}));
  EXPECT_TRUE(holds(a.pack(), {6}, {2, 1, 0, 0, 1, -4.0 * i}));
  data *= 2;
  EXPECT_TRUE(holds(det(a), {4}, {4, 4, 1, -8.0 * i}, 1e-6));
  const Ragged x =
      solve(a, Ragged::packed(slice(data, 0, {.stop = 4}), tensor<int>({1, 2, 0, 1}, {4}))).value();
  EXPECT_TRUE(holds(x.pack(), {4}, {2.0 * i, 1, 0, 0}, 1e-6));
  EXPECT_EQ(inv(Ragged(std::vector<View>())).value().size(), 0);
}

TEST_P(Raggeds, FailuresCountInTheUsersOrder) {
  const Ragged a =
      ragged_of({tensor({2}, {1, 1}), tensor({1, 1, 1, 1}, {2, 2}), tensor({0}, {1, 1})});
  const auto inverses = inv(a);
  EXPECT_EQ(inverses.status().to_vector<std::int32_t>(), (Statuses{0, 2, 1}));
  EXPECT_TRUE(holds(inverses.unchecked()[0], {1, 1}, {0.5}));
  expect_error<LinAlgError>([&] { (void)inverses.value(); }, {"inv", "2 of 3", "index (1,)"});
}

TEST_P(Raggeds, Misuse) {
  const Tensor one = tensor({1}, {1, 1}), two = tensor({1, 0, 0, 1}, {2, 2});
  const Ragged a = ragged_of({one, two, one});
  expect_error<ArgumentError>(
      [&] {
        (void)solve(a, ragged_of({one, one, two}));
      },
      {"solve: member 1: b has shape (1, 1)"});
  expect_error<ArgumentError>([&] { (void)matmul(a, ragged_of({one})); }, {"1 members", "3"});
  expect_error<ArgumentError>([&] { (void)a[3]; }, {"index is 3"});
  expect_error<ArgumentError>([&] { ragged_of({one, at(one, 0, 0)}); }, {"member 1", "axes"});
  expect_error<TypeError>([&] { ragged_of({one, cast(one, DType::float32)}); }, {"member 1"});
  expect_error<TypeError>([&] { return Ragged::packed(a.pack(), two); },
                          {"shapes", "int32 or int64"});
  expect_error<ArgumentError>(
      [&] {
        return Ragged::packed(a.pack(), tensor<int>({2, 2}, {1, 2}));
      },
      {"data has shape (6,), expected (4,)"});
}

}  // namespace
}  // namespace matstack::test
