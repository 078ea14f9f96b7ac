// What follows from cutting small singular values: ranks, pseudo-inverses and least squares.
#pragma once

#include "staged/row_blocks.h"
#include "staged/svd.h"
#include "staged/system.h"

namespace matstack::detail::staged {

template <class Real, class Stage>
Matrices<std::int32_t> count_above(Stage& stage, Matrices<Real> s, const Cutoff& cutoff,
                                   Outcomes outcomes) {
  const auto given =
      cutoff.per_matrix.present() ? load<Real>(stage, cutoff.per_matrix) : Matrices<Real>();
  const auto common = static_cast<Real>(cutoff.relative);
  const auto ranks = stage.template allocate<std::int32_t>();
  stage.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const Real relative = given.present() ? given(k) : common;
    if (!(relative >= 0)) record(outcomes(k), kNonFiniteInput);
    const Real bound = relative * s(k, 0);
    std::int32_t rank = 0;
    while (rank < s.rows && s(k, rank) > bound && s(k, rank) > 0) ++rank;
    ranks(k) = rank;
  });
  return ranks;
}

template <class Real, class Stage>
Matrices<Real> condition_numbers(Stage& stage, Matrices<Real> s) {
  const auto ratios = stage.template allocate<Real>();
  stage.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const Real least = s(k, s.rows - 1);
    ratios(k) = least == 0 ? Limits<Real>::infinity : s(k, 0) / least;
  });
  return ratios;
}

template <class T, class Stage>
void run(const Launch& launch, const RankProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const auto factors = decompose_svd<T>(stage, problem.a, Vectors::none);
    store_rank(stage, count_above(stage, factors.s, problem.cutoff, factors.outcomes), problem.rank,
               factors.outcomes, NonFinite::fails);
    store_result(stage, condition_numbers(stage, factors.s), problem.cond, {factors.outcomes});
    store_status(stage, factors.outcomes, problem.status, NonFinite::fails);
  });
}

/// pinv(diag(s))·y.
template <class T, class Stage>
Matrices<T> divide_rows(Stage& stage, Term<T> y, Matrices<RealOf<T>> s,
                        Matrices<std::int32_t> ranks) {
  const auto result = stage.template allocate<T>(y.rows(), y.cols());
  stage.for_each(result.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    // A product with zero, unlike a plain zero, lets NonFiniteSidesProblem see a NaN in b.
    result(k, i, j) = i < ranks(k) ? y(k, i, j) / s(k, i) : y(k, i, j) * RealOf<T>(0);
  });
  return result;
}

template <class T, class Stage>
void solve_svd(Stage& stage, const SvdFactors<T>& factors, const SvdSolveProblem& problem) {
  // The factors may be shared, and one bad b or cutoff must not fail the others.
  const Outcomes outcomes = stage.template allocate<std::int32_t>();
  copy(stage, factors.outcomes, outcomes, outcomes.region());
  Term<T> projected = factors.u.adjoint();
  Exponents<RealOf<T>> b_exponents;
  if (problem.b.present()) {
    const auto b = load<T>(stage, problem.b);
    Screening rule = kRightHandSides;
    rule.reject = Reject::non_finite;
    b_exponents = screen(stage, b, rule, outcomes);
    projected = {multiply<T>(stage, projected, {b})};
  }
  const auto ranks = count_above(stage, factors.s, problem.cutoff, outcomes);
  const auto x =
      multiply<T>(stage, factors.vh.adjoint(), {divide_rows(stage, projected, factors.s, ranks)});
  scale(stage, x, factors.exponents - b_exponents);
  store_result(stage, x, problem.x, {outcomes});
  store_rank(stage, ranks, problem.rank, outcomes, NonFinite::fails);
  store_status(stage, outcomes, problem.status, NonFinite::fails);
}

template <class T, class Stage>
void run(const Launch& launch, const SvdSolveProblem& problem) {
  const bool shared = is_broadcast(problem.a, launch.grid);
  if (const auto blocks = RowBlocks::of(launch, problem.a);
      blocks && !shared && problem.b.present()) {
    solve_by_row_blocks<T, Stage>(
        launch, *blocks, problem,
        [](const Launch& one, const SvdSolveProblem& shorter) { run<T, Stage>(one, shorter); });
    return;
  }
  factor_and_solve<Stage>(
      launch, shared,
      [&](Stage& stage) { return decompose_svd<T>(stage, problem.a, Vectors::thin); },
      [&](Stage& stage, const SvdFactors<T>& factors) { solve_svd(stage, factors, problem); });
}

}  // namespace matstack::detail::staged
