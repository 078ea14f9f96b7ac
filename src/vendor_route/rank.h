// What follows from cutting small singular values: ranks, pseudo-inverses and least squares. The
// solution is that of LAPACK's gelss, formed here from the SVD because cuSOLVER has no gelss. As
// in detail/minimum_norm.h, QR gives it instead where nothing would be cut.
#pragma once

#include <algorithm>
#include <optional>

#include "kernels/rank.h"
#include "vendor_route/qr.h"
#include "vendor_route/row_blocks.h"
#include "vendor_route/svd.h"
#include "vendor_route/system.h"

namespace matstack::detail::vendor_route {

template <class Real, class Vendor>
Matrices<std::int32_t> count_above(Vendor& vendor, Matrices<Real> s, const Cutoff& cutoff,
                                   Outcomes outcomes) {
  const auto given =
      cutoff.per_matrix.present() ? load<Real>(vendor, cutoff.per_matrix) : Matrices<Real>();
  const auto common = static_cast<Real>(cutoff.number);
  const auto ranks = vendor.template allocate<std::int32_t>();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const Real relative = given.present() ? given(k) : common;
    if (!(relative >= 0)) record(outcomes(k), kNonFiniteInput);
    const Real bound = relative * s(k, 0);
    std::int32_t rank = 0;
    while (rank < s.rows && s(k, rank) > bound && s(k, rank) > 0) ++rank;
    ranks(k) = rank;
  });
  return ranks;
}

template <class Real, class Vendor>
Matrices<Real> condition_numbers(Vendor& vendor, Matrices<Real> s) {
  const auto ratios = vendor.template allocate<Real>();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const Real least = s(k, s.rows - 1);
    ratios(k) = least == 0 ? Limits<Real>::infinity : s(k, 0) / least;
  });
  return ratios;
}

template <class T, class Vendor>
void run(const Launch& launch, const RankProblem& problem) {
  factor_and_solve<Vendor>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Vendor& vendor) { return decompose_svd<T>(vendor, problem.a, Vectors::none); },
      [&](Vendor& vendor, const SvdFactors<T>& factors) {
        const Outcomes outcomes = own_outcomes(vendor, factors.outcomes);
        store_rank(vendor, count_above(vendor, factors.s, problem.cutoff, outcomes), problem.rank,
                   outcomes, NonFinite::fails);
        store_result(vendor, condition_numbers(vendor, factors.s), problem.cond, {outcomes});
        store_status(vendor, outcomes, problem.status, NonFinite::fails);
      });
}

/// pinv(diag(s))·y.
template <class T, class Vendor>
Matrices<T> divide_rows(Vendor& vendor, Term<T> y, Matrices<RealOf<T>> s,
                        Matrices<std::int32_t> ranks) {
  const auto result = vendor.template allocate<T>(y.rows(), y.cols());
  vendor.for_each(result.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    // A product with zero, unlike a plain zero, lets NonFiniteSidesProblem see a NaN in b.
    result(k, i, j) = i < ranks(k) ? y(k, i, j) / s(k, i) : y(k, i, j) * RealOf<T>(0);
  });
  return result;
}

template <class T, class Vendor>
void solve_svd(Vendor& vendor, const SvdFactors<T>& factors, const SvdSolveProblem& problem) {
  const Outcomes outcomes = own_outcomes(vendor, factors.outcomes);
  Term<T> projected = factors.u.adjoint();
  Exponents<RealOf<T>> b_exponents;
  if (problem.b.present()) {
    const auto b = load<T>(vendor, problem.b);
    EquilibrationRule rule = kRightHandSides;
    rule.reject = Reject::non_finite;
    b_exponents = check_and_equilibrate(vendor, b, rule, outcomes);
    projected = {multiply<T>(vendor, projected, {b})};
  }
  const auto ranks = count_above(vendor, factors.s, problem.cutoff, outcomes);
  const auto x =
      multiply<T>(vendor, factors.vh.adjoint(), {divide_rows(vendor, projected, factors.s, ranks)});
  scale(vendor, x, factors.exponents - b_exponents);
  store_result(vendor, x, problem.x, {outcomes});
  store_rank(vendor, ranks, problem.rank, outcomes, NonFinite::fails);
  store_status(vendor, outcomes, problem.status, NonFinite::fails);
}

/// The Frobenius norm of each matrix's `part`, or NaN where its square is out of range.
template <class T, class Vendor>
Matrices<RealOf<T>> frobenius_norms(Vendor& vendor, Matrices<T> a, Part part) {
  using Real = RealOf<T>;
  const Region region = a.region(part);
  const auto squares = vendor.template allocate<Real>(1, a.cols);
  vendor.for_each(squares.region(), [=] MATSTACK_HD(Index k, Index, Index j) {
    Real sum = 0;
    for (Index i = 0; i < region.end_row(j); ++i) sum += abs2(a(k, i, j));
    squares(k, 0, j) = sum;
  });
  const auto norms = vendor.template allocate<Real>();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    Real sum = 0;
    for (Index j = 0; j < squares.cols; ++j) sum += squares(k, 0, j);
    const bool measured = sum > Limits<Real>::tiny && sum < Limits<Real>::infinity;
    norms(k) = measured ? sqrt(sum) : Limits<Real>::nan;
  });
  return norms;
}

/// Lowers the Frobenius norms of upper triangles to ‖(RᴴR)²‖^¼, which still bounds the 2-norm.
template <class T, class Vendor>
void tighten_norms(Vendor& vendor, Matrices<T> r, Matrices<RealOf<T>> norms) {
  const auto unit = vendor.template allocate<T>(r.cols, r.cols);
  vendor.for_each(unit.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    unit(k, i, j) = i <= j ? r(k, i, j) / norms(k) : constant<T>(0);
  });
  const auto gram = multiply<T>(vendor, Term<T>{unit}.adjoint(), {unit});
  vendor.gemm(Op::none, gram, Op::none, gram, unit);
  const auto shares = frobenius_norms(vendor, unit, Part::all);
  vendor.for_each({1, 1},
                  [=] MATSTACK_HD(Index k, Index, Index) { norms(k) *= sqrt(sqrt(shares(k))); });
}

template <class Real, class Vendor>
bool are_products_below(Vendor& vendor, Matrices<Real> first, Matrices<Real> second, Real bound,
                        Outcomes outcomes) {
  const auto doubts = vendor.template allocate<std::int32_t>();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    doubts(k) = outcomes(k) == 0 && first(k) * second(k) < bound ? 0 : 1;
  });
  return vendor.are_all_zero(doubts);
}

/// Whether every matrix is provably far from the cutoff, by the norms of R and its inverse.
template <class T, class Vendor>
bool is_clear_of_cutoff(Vendor& vendor, const TriangularFactor<T>& r, double relative) {
  using Real = RealOf<T>;
  const auto inverse = identity<T>(vendor, r.values.rows);
  vendor.trsm(Side::left, kUpper, Op::none, r.values, inverse);
  const auto of_r = frobenius_norms(vendor, r.values, Part::upper);
  const auto of_inverse = frobenius_norms(vendor, inverse, Part::upper);
  // Beyond 1/eps the computed inverse proves nothing, whatever the cutoff.
  const Real bound = Real(0.5) / std::max(2 * Limits<Real>::eps, static_cast<Real>(relative));
  if (are_products_below(vendor, of_r, of_inverse, bound, r.outcomes)) return true;
  // The Frobenius norm can be √n times the 2-norm. An inverse near the cutoff has few large values.
  tighten_norms(vendor, r.values, of_r);
  return are_products_below(vendor, of_r, of_inverse, bound, r.outcomes);
}

/// A workspace query has both sets of factors, and any other chunk just one.
template <class T>
struct QrOrSvd {
  std::optional<LeastSquaresFactors<T>> qr;
  std::optional<SvdFactors<T>> svd;
};

template <class T, class Vendor>
QrOrSvd<T> factor_for_minimum_norm(Vendor& vendor, const SvdSolveProblem& problem) {
  const Operand& a = problem.a;
  QrOrSvd<T> factors;
  // Asking a GPU costs more than our own SVD of a small R.
  if (problem.b.present() && !problem.cutoff.per_matrix.present() &&
      std::min(a.rows, a.cols) > Vendor::kLargestOwnSvd) {
    factors.qr = factor_least_squares<T>(vendor, a.rows >= a.cols ? a : a.adjoint());
    if (is_clear_of_cutoff(vendor, factors.qr->r, problem.cutoff.number)) return factors;
    if (!vendor.is_workspace_query()) factors.qr.reset();
  }
  factors.svd = decompose_svd<T>(vendor, a, Vectors::thin);
  return factors;
}

template <class T, class Vendor>
void run(const Launch& launch, const SvdSolveProblem& problem) {
  const bool shared = is_broadcast(problem.a, launch.grid);
  if (const auto blocks = RowBlocks::of(launch, problem.a);
      blocks && !shared && problem.b.present()) {
    solve_by_row_blocks<T, Vendor>(
        launch, *blocks, problem,
        [](const Launch& one, const SvdSolveProblem& shorter) { run<T, Vendor>(one, shorter); });
    return;
  }
  factor_and_solve<Vendor>(
      launch, shared, [&](Vendor& vendor) { return factor_for_minimum_norm<T>(vendor, problem); },
      [&](Vendor& vendor, const QrOrSvd<T>& factors) {
        const QrSolveProblem by_qr{problem.a, problem.b, problem.x, problem.rank, problem.status};
        if (factors.qr) solve_least_squares(vendor, *factors.qr, by_qr, NonFinite::fails);
        if (factors.svd) solve_svd(vendor, *factors.svd, problem);
      });
}

}  // namespace matstack::detail::vendor_route
