// The operations on a fused function's stand-ins.
#include <bit>

#include "ops/fuse/chain.h"
#include "ops/steps.h"

namespace matstack {
namespace {

using detail::Chain;
using detail::Term;
using detail::TracedTerm;
using Options = detail::fusion::StepOptions;

Traced one(const char* function, std::initializer_list<Term> terms, Options options = {}) {
  return Chain::current().add_step(function, terms, std::move(options))[0];
}

std::array<Traced, 2> two(const char* function, std::initializer_list<Term> terms,
                          Options options = {}) {
  const std::vector<Traced> results =
      Chain::current().add_step(function, terms, std::move(options));
  return {results[0], results[1]};
}

std::array<Traced, 3> three(const char* function, const Term& a, Options options) {
  const std::vector<Traced> results = Chain::current().add_step(function, {a}, std::move(options));
  return {results[0], results[1], results[2]};
}

double rtol_for(const Term& a, std::optional<double> rtol) {
  return rtol.value_or(
      detail::ops::default_rtol(Chain::current().precision(), a.traced->rows(), a.traced->cols()));
}

}  // namespace

Traced matmul(TracedTerm a, TracedTerm b) { return detail::trace("matmul", {a, b}); }

Traced matrix_power(TracedTerm a, std::int64_t exponent) {
  // An inverse is a step that may fail, so only the powers that need one have it.
  const Traced base = exponent < 0 ? inv(a) : *a.traced;
  const Traced square = detail::trace("matmul", {{base, a.file, a.line}, base});
  if (exponent == 0) return identity_like(square);
  const auto bits = static_cast<std::uint64_t>(exponent);
  const std::uint64_t magnitude = exponent < 0 ? -bits : bits;
  Traced power = base;
  for (int bit = static_cast<int>(std::bit_width(magnitude)) - 2; bit >= 0; --bit) {
    power = magnitude >> (bit + 1) == 1 ? square : matmul(power, power);
    if ((magnitude >> bit & 1U) != 0) power = matmul(power, base);
  }
  return power;
}

Traced solve(TracedTerm a, TracedTerm b, const SolveOptions& options) {
  return one("solve", {a, b},
             {{"pivot", options.pivot}, {"positive_definite", options.positive_definite}});
}

Traced inv(TracedTerm a) { return one("inv", {a}); }
Traced det(TracedTerm a) { return one("det", {a}); }
std::array<Traced, 2> slogdet(TracedTerm a) { return two("slogdet", {a}); }

std::array<Traced, 2> lu_factor(TracedTerm a, const LuFactorOptions& options) {
  return two("lu_factor", {a}, {{"pivot", options.pivot}});
}

Traced lu_solve(TracedTerm lu, TracedTerm pivots, TracedTerm b, const LuSolveOptions& options) {
  return one("lu_solve", {lu, pivots, b}, {{"adjoint", options.adjoint}});
}

Traced solve_triangular(TracedTerm a, TracedTerm b, const SolveTriangularOptions& options) {
  return one(
      "solve_triangular", {a, b},
      {{"upper", options.upper}, {"left", options.left}, {"unit_diagonal", options.unit_diagonal}});
}

Traced inv_triangular(TracedTerm a, const InvTriangularOptions& options) {
  return one("inv_triangular", {a},
             {{"upper", options.upper}, {"unit_diagonal", options.unit_diagonal}});
}

Traced cholesky(TracedTerm a, const CholeskyOptions& options) {
  return one("cholesky", {a}, {{"upper", options.upper}});
}

Traced cholesky_solve(TracedTerm factor, TracedTerm b, const CholeskyOptions& options) {
  return one("cholesky_solve", {factor, b}, {{"upper", options.upper}});
}

std::array<Traced, 2> qr(TracedTerm a, const QrOptions& options) {
  return two("qr", {a}, {{"mode", options.mode == QrMode::complete}});
}

std::array<Traced, 2> lstsq(TracedTerm a, TracedTerm b, const LstsqOptions& options) {
  return two("lstsq", {a, b},
             {{"rtol", rtol_for(a, options.rtol)}, {"full_rank", options.full_rank}});
}

std::array<Traced, 3> svd(TracedTerm a, const SvdOptions& options) {
  return three("svd", a, {{"full_matrices", options.full_matrices}});
}

Traced svdvals(TracedTerm a) { return one("svdvals", {a}); }

Traced pinv(TracedTerm a, const RankOptions& options) {
  return one("pinv", {a}, {{"rtol", rtol_for(a, options.rtol)}});
}

Traced matrix_rank(TracedTerm a, const RankOptions& options) {
  return one("matrix_rank", {a}, {{"rtol", rtol_for(a, options.rtol)}});
}

Traced cond(TracedTerm a) { return one("cond", {a}); }

std::array<Traced, 2> polar(TracedTerm a, const PolarOptions& options) {
  return two("polar", {a}, {{"rotation", options.rotation}});
}

std::array<Traced, 2> eigh(TracedTerm a, const EighOptions& options) {
  return two("eigh", {a}, {{"upper", options.upper}});
}

std::array<Traced, 2> eigh(TracedTerm a, TracedTerm b, const EighOptions& options) {
  return two("eigh", {a, b}, {{"upper", options.upper}});
}

Traced eigvalsh(TracedTerm a, const EighOptions& options) {
  return one("eigvalsh", {a}, {{"upper", options.upper}});
}

Traced eigvalsh(TracedTerm a, TracedTerm b, const EighOptions& options) {
  return one("eigvalsh", {a, b}, {{"upper", options.upper}});
}

std::array<Traced, 2> eig(TracedTerm a) { return two("eig", {a}); }
Traced eigvals(TracedTerm a) { return one("eigvals", {a}); }

std::array<Traced, 2> schur(TracedTerm a) { return two("schur", {a}); }

Traced solve_sylvester(TracedTerm a, TracedTerm b, TracedTerm q) {
  return one("solve_sylvester", {a, b, q});
}

Traced expm(TracedTerm a, const MatrixFunctionOptions& options) {
  return one("expm", {a}, {{"hermitian", options.hermitian}});
}

Traced logm(TracedTerm a, const MatrixFunctionOptions& options) {
  return one("logm", {a}, {{"hermitian", options.hermitian}});
}

Traced sqrtm(TracedTerm a, const MatrixFunctionOptions& options) {
  return one("sqrtm", {a}, {{"hermitian", options.hermitian}});
}

Traced fractional_matrix_power(TracedTerm a, double p, const MatrixFunctionOptions& options) {
  return one("fractional_matrix_power", {a}, {{"p", p}, {"hermitian", options.hermitian}});
}

std::array<Traced, 3> qr_pivoted(TracedTerm a, const QrOptions& options) {
  return three("qr_pivoted", a, {{"mode", options.mode == QrMode::complete}});
}

std::array<Traced, 3> cholesky_pivoted(TracedTerm a, const CholeskyPivotedOptions& options) {
  return three("cholesky_pivoted", a, {{"rtol", rtol_for(a, options.rtol)}});
}

Traced cholesky_update(TracedTerm factor, TracedTerm v, const CholeskyUpdateOptions& options) {
  return one("cholesky_update", {factor, v},
             {{"upper", options.upper}, {"downdate", options.downdate}});
}

Traced solve_tridiagonal(TracedTerm below, TracedTerm diagonal, TracedTerm above, TracedTerm b) {
  return one("solve_tridiagonal", {below, diagonal, above, b});
}

Traced solve_banded(TracedTerm bands, TracedTerm b, std::int64_t below, std::int64_t above) {
  return one("solve_banded", {bands, b},
             {{"below", static_cast<double>(below)}, {"above", static_cast<double>(above)}});
}

Traced matrix_norm(TracedTerm a, const MatrixNormOptions& options) {
  return one("matrix_norm", {a}, {{"ord", static_cast<int>(options.ord)}, {"keepdims", true}});
}

}  // namespace matstack
