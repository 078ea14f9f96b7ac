// What follows from cutting small singular values: ranks, pseudo-inverses and least squares. The
// solution is that of LAPACK's gelss, formed here from the SVD because cuSOLVER has no gelss.
#pragma once

#include "kernels/rank.h"
#include "vendor_route/row_blocks.h"
#include "vendor_route/svd.h"
#include "vendor_route/system.h"

namespace matstack::detail::vendor_route {

template <class Real, class Vendor>
Matrices<std::int32_t> count_above(Vendor& vendor, Matrices<Real> s, const Cutoff& cutoff,
                                   Outcomes outcomes) {
  const auto given =
      cutoff.per_matrix.present() ? load<Real>(vendor, cutoff.per_matrix) : Matrices<Real>();
  const auto common = static_cast<Real>(cutoff.relative);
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

/// The factors may be shared, and one bad b or cutoff must not fail the others.
template <class Vendor>
Outcomes own_outcomes(Vendor& vendor, Outcomes of_factors) {
  const Outcomes outcomes = vendor.template allocate<std::int32_t>();
  copy(vendor, of_factors, outcomes, outcomes.region());
  return outcomes;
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
      launch, shared,
      [&](Vendor& vendor) { return decompose_svd<T>(vendor, problem.a, Vectors::thin); },
      [&](Vendor& vendor, const SvdFactors<T>& factors) { solve_svd(vendor, factors, problem); });
}

}  // namespace matstack::detail::vendor_route
