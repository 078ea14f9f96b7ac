// The LU family through getrf and trsm.
#pragma once

#include "kernels/determinant.h"
#include "kernels/equilibration.h"
#include "kernels/problems.h"
#include "staged/scaling.h"
#include "staged/system.h"

namespace matstack::detail::staged {

template <class T>
struct LuFactors {
  Matrices<T> lu;
  /// Counted from 0, and all within the matrix.
  Matrices<std::int32_t> swaps;
  /// Applied to U.
  Exponents<RealOf<T>> exponents;
  /// A column of exponents that were applied to the matrix's rows. It may be absent.
  Matrices<RealOf<T>> rows;
  Outcomes outcomes;
};

/// For a matrix that is screened already, by `exponents`.
template <class T>
struct EqualiseRows {
  template <class Team>
  MATSTACK_INLINE void operator()(const Team& team, Index k) const {
    const OneMatrix<T> matrix(a, k);
    const Tile<RealOf<T>> own = work.tile(k).transposed();
    const bool suspect = exponents(k, 0) != 0 || has_tiny_row<RealOf<T>>(team, matrix);
    if (suspect && equalise_rows(team, matrix, own)) return;
    for_each(team, own.cols, [&](int i) { own(0, i) = 0; });
  }

  Matrices<T> a;
  Exponents<RealOf<T>> exponents;
  Matrices<RealOf<T>> work;
};

template <class T>
struct ScaleRows {
  template <class Team>
  MATSTACK_INLINE void operator()(const Team& team, Index k) const {
    const RealOf<T> exponent = scale_rows(team, OneMatrix<T>(b, k), rows.tile(k).col(0));
    if (team.rank() == 0) overall(k) = exponent;
  }

  Matrices<T> b;
  Matrices<RealOf<T>> rows;
  Matrices<RealOf<T>> overall;
};

/// Factors `a` in place, and returns the swaps.
template <class T, class Stage>
Matrices<std::int32_t> eliminate(Stage& stage, Matrices<T> a, bool pivot) {
  const auto swaps = stage.template allocate<std::int32_t>(a.rows);
  stage.getrf(a, pivot ? swaps : Matrices<std::int32_t>());
  stage.for_each(swaps.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    // Infinities breed NaNs, among which a vendor's search may choose any row, or none.
    const Index row = pivot ? Index{swaps(k, i)} - 1 : i;
    swaps(k, i) = static_cast<std::int32_t>(row >= i && row < swaps.rows ? row : i);
  });
  return swaps;
}

template <class T, class Stage>
LuFactors<T> factor_lu(Stage& stage, const Operand& a, bool pivot, bool may_scale_rows) {
  const Outcomes outcomes = start_outcomes(stage);
  const auto lu = load<T>(stage, a);
  const auto exponents = screen(stage, lu, {Scaling::centre_pivots, Reject::nan}, outcomes);
  replace_failed(stage, lu, outcomes);
  Matrices<RealOf<T>> rows;
  if (may_scale_rows) {
    const auto work = stage.template allocate<RealOf<T>>(a.rows, 2);
    stage.for_each_matrix(EqualiseRows<T>{lu, exponents, work});
    rows = work.first_columns(1);
  }
  const auto swaps = eliminate(stage, lu, pivot);
  record_zero_pivots(stage, lu, outcomes);
  return {lu, swaps, exponents, rows, outcomes};
}

template <class T, class Stage>
LuFactors<T> load_lu(Stage& stage, const LuSolveProblem& problem) {
  const Outcomes outcomes = start_outcomes(stage);
  const auto lu = load<T>(stage, problem.lu);
  screen(stage, lu, {Scaling::none, Reject::nan, Part::strictly_lower}, outcomes);
  const auto exponents =
      screen(stage, lu, {Scaling::centre_pivots, Reject::nan, Part::upper}, outcomes);
  record_zero_pivots(stage, lu, outcomes);
  const auto swaps = load<std::int32_t>(stage, problem.pivots);
  stage.for_each(swaps.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    if (swaps(k, i) >= 0 && swaps(k, i) < swaps.rows) return;
    record(outcomes(k), i + 1);
    swaps(k, i) = static_cast<std::int32_t>(i);
  });
  const auto rows = problem.row_exponents.present() ? load<RealOf<T>>(stage, problem.row_exponents)
                                                    : Matrices<RealOf<T>>();
  return {lu, swaps, exponents, rows, outcomes};
}

/// P·b, or Pᵀ·b if `undo`. An absent `b` is the identity, and is never undone.
template <class T, class Stage>
Matrices<T> permuted(Stage& stage, Matrices<T> b, Matrices<std::int32_t> swaps, bool undo) {
  const Index n = swaps.rows;
  const auto order = stage.template allocate<std::int32_t>(n);
  stage.order_rows(swaps, order);
  const auto result = stage.template allocate<T>(n, b.present() ? b.cols : n);
  stage.for_each(result.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    const Index other = order(k, i);
    if (undo) {
      result(k, other, j) = b(k, i, j);
    } else {
      result(k, i, j) = b.present() ? b(k, other, j) : constant<T>(other == j ? 1 : 0);
    }
  });
  return result;
}

template <class T, class Stage, class Problem>
void solve_lu(Stage& stage, const LuFactors<T>& factors, const Problem& problem, bool adjoint) {
  Matrices<T> x;
  Exponents<RealOf<T>> b_exponents;
  if (problem.b.present()) {
    x = load<T>(stage, problem.b);
    b_exponents = screen(stage, x, kRightHandSides);
    if (factors.rows.present()) {
      const auto overall = stage.template allocate<RealOf<T>>().repeated_column();
      stage.for_each_matrix(ScaleRows<T>{x, factors.rows, overall});
      b_exponents = b_exponents + Exponents(overall);
    }
  } else {
    // The inverse's columns take the exponents of the matrix's rows.
    b_exponents = -Exponents(factors.rows.as_row());
  }
  if (adjoint) {
    stage.trsm(Side::left, kUpper, Op::adjoint, factors.lu, x);
    stage.trsm(Side::left, kUnitLower, Op::adjoint, factors.lu, x);
    x = permuted(stage, x, factors.swaps, /*undo=*/true);
  } else {
    x = permuted(stage, x, factors.swaps, /*undo=*/false);
    stage.trsm(Side::left, kUnitLower, Op::none, factors.lu, x);
    stage.trsm(Side::left, kUpper, Op::none, factors.lu, x);
  }
  scale(stage, x, factors.exponents - b_exponents);
  store_result(stage, x, problem.x, {factors.outcomes});
  store_status(stage, factors.outcomes, problem.status, NonFinite::passes);
}

/// 2^exponent times the determinant of matrix k.
template <class T>
MATSTACK_INLINE Determinant<T> determinant_of(Matrices<T> lu, Matrices<std::int32_t> swaps, Index k,
                                              RealOf<T> exponent) {
  Determinant<T> product(exponent);
  for (Index i = 0; i < lu.rows; ++i) {
    const T pivot = lu(k, i, i);
    product.multiply(pivot, swaps(k, i) != i);
    // Without pivoting, a vendor may have divided by this zero.
    if (is_zero(pivot)) break;
  }
  return product;
}

template <class T, class Stage>
void store_determinants(Stage& stage, LuFactors<T> factors, const LuFactorProblem& problem) {
  using Real = RealOf<T>;
  const auto det = stage.template allocate<T>();
  const auto sign = stage.template allocate<T>();
  const auto log_abs = stage.template allocate<Real>();
  stage.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const Equilibration<Real> scaling{factors.exponents(k, 0), factors.rows.tile(k).col(0), 0};
    const Real exponent = -scaling.determinant_exponent(extent(factors.lu.rows));
    const Determinant<T> product = determinant_of(factors.lu, factors.swaps, k, exponent);
    det(k) = product.value();
    sign(k) = product.sign();
    log_abs(k) = product.log_abs();
  });
  const Failed holds_nan{factors.outcomes, /*except_pivots=*/true};
  store_result(stage, det, problem.det, holds_nan);
  store_result(stage, sign, problem.sign, holds_nan);
  store_result(stage, log_abs, problem.logabsdet, holds_nan);
}

template <class T, class Stage>
void run(const Launch& launch, const SolveProblem& problem) {
  factor_and_solve<Stage>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Stage& stage) {
        return factor_lu<T>(stage, problem.a, problem.pivot, /*may_scale_rows=*/true);
      },
      [&](Stage& stage, const LuFactors<T>& factors) {
        solve_lu(stage, factors, problem, /*adjoint=*/false);
      });
}

template <class T, class Stage>
void run(const Launch& launch, const LuSolveProblem& problem) {
  factor_and_solve<Stage>(
      launch, is_broadcast(problem.lu, launch.grid) && is_broadcast(problem.pivots, launch.grid),
      [&](Stage& stage) { return load_lu<T>(stage, problem); },
      [&](Stage& stage, const LuFactors<T>& factors) {
        solve_lu(stage, factors, problem, problem.adjoint);
      });
}

template <class T, class Stage>
void run(const Launch& launch, const LuFactorProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const LuFactors<T> factors =
        factor_lu<T>(stage, problem.a, problem.pivot, may_scale_rows(problem));
    if (problem.det.present() || problem.sign.present() || problem.logabsdet.present()) {
      store_determinants(stage, factors, problem);
    }
    if (problem.lu.present()) {
      scale(stage, factors.lu, -factors.exponents, Part::upper);
      store_result(stage, factors.lu, problem.lu, {factors.outcomes, /*except_pivots=*/true});
    }
    store(stage, factors.swaps, problem.pivots);
    store(stage, factors.rows, problem.row_exponents);
    store_status(stage, factors.outcomes, problem.status, NonFinite::passes);
  });
}

}  // namespace matstack::detail::staged
