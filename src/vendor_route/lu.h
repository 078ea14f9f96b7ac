// The LU family through getrf and trsm. It is LAPACK's gesv, with a badly scaled matrix's rows
// equilibrated by powers of two, as in geequb. The inverse is a solve against the identity.
#pragma once

#include "kernels/arena.h"
#include "kernels/lu.h"
#include "matstack/detail/determinant.h"
#include "matstack/detail/equilibration.h"
#include "vendor_route/scaling.h"
#include "vendor_route/system.h"

namespace matstack::detail::vendor_route {

template <class T>
struct LuFactors {
  Matrices<T> lu;
  /// The row swaps, counted from 0, and all within the matrix.
  Matrices<std::int32_t> swaps;
  /// U is multiplied by these powers of two.
  Exponents<RealOf<T>> exponents;
  /// A column of exponents that were applied to the matrix's rows. It may be absent.
  Matrices<RealOf<T>> rows;
  Outcomes outcomes;
};

/// Scales the rows of a matrix that needs it. The whole matrix is scaled by `exponents` already.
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
template <class T, class Vendor>
Matrices<std::int32_t> eliminate(Vendor& vendor, Matrices<T> a, bool pivot) {
  const auto swaps = vendor.template allocate<std::int32_t>(a.rows);
  vendor.getrf(a, pivot ? swaps : Matrices<std::int32_t>());
  vendor.for_each(swaps.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    // Infinities breed NaNs, among which a vendor's search may choose any row, or none.
    const Index row = pivot ? Index{swaps(k, i)} - 1 : i;
    swaps(k, i) = static_cast<std::int32_t>(row >= i && row < swaps.rows ? row : i);
  });
  return swaps;
}

template <class T, class Vendor>
LuFactors<T> factor_lu(Vendor& vendor, const Operand& a, bool pivot, bool may_scale_rows) {
  const Outcomes outcomes = start_outcomes(vendor);
  const auto lu = load<T>(vendor, a);
  const auto exponents =
      check_and_equilibrate(vendor, lu, {Scaling::centre_pivots, Reject::nan}, outcomes);
  replace_failed(vendor, lu, outcomes);
  Matrices<RealOf<T>> rows;
  if (may_scale_rows) {
    const auto work = vendor.template allocate<RealOf<T>>(a.rows, 2);
    vendor.for_each_matrix(EqualiseRows<T>{lu, exponents, work});
    rows = work.first_columns(1);
  }
  const auto swaps = eliminate(vendor, lu, pivot);
  record_zero_pivots(vendor, lu, outcomes);
  return {lu, swaps, exponents, rows, outcomes};
}

template <class T, class Vendor>
LuFactors<T> load_lu(Vendor& vendor, const LuSolveProblem& problem) {
  const Outcomes outcomes = start_outcomes(vendor);
  const auto lu = load<T>(vendor, problem.lu);
  check_and_equilibrate(vendor, lu, {Scaling::none, Reject::nan, Part::strictly_lower}, outcomes);
  const auto exponents = check_and_equilibrate(
      vendor, lu, {Scaling::centre_pivots, Reject::nan, Part::upper}, outcomes);
  record_zero_pivots(vendor, lu, outcomes);
  const auto swaps = load<std::int32_t>(vendor, problem.pivots);
  vendor.for_each(swaps.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    if (swaps(k, i) >= 0 && swaps(k, i) < swaps.rows) return;
    record(outcomes(k), i + 1);
    swaps(k, i) = static_cast<std::int32_t>(i);
  });
  const auto rows = problem.row_exponents.present() ? load<RealOf<T>>(vendor, problem.row_exponents)
                                                    : Matrices<RealOf<T>>();
  return {lu, swaps, exponents, rows, outcomes};
}

/// P·b, or Pᵀ·b if `undo`. An absent `b` is the identity, and is never undone.
template <class T, class Vendor>
Matrices<T> permuted(Vendor& vendor, Matrices<T> b, Matrices<std::int32_t> swaps, bool undo) {
  const Index n = swaps.rows;
  const auto order = vendor.template allocate<std::int32_t>(n);
  vendor.order_rows(swaps, order);
  const auto result = vendor.template allocate<T>(n, b.present() ? b.cols : n);
  vendor.for_each(result.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    const Index other = order(k, i);
    if (undo) {
      result(k, other, j) = b(k, i, j);
    } else {
      result(k, i, j) = b.present() ? b(k, other, j) : constant<T>(other == j ? 1 : 0);
    }
  });
  return result;
}

template <class T, class Vendor, class Problem>
void solve_lu(Vendor& vendor, const LuFactors<T>& factors, const Problem& problem, bool adjoint) {
  Matrices<T> x;
  Exponents<RealOf<T>> b_exponents;
  if (problem.b.present()) {
    x = load<T>(vendor, problem.b);
    b_exponents = check_and_equilibrate(vendor, x, kRightHandSides);
    if (factors.rows.present()) {
      const auto overall = vendor.template allocate<RealOf<T>>().repeated_column();
      vendor.for_each_matrix(ScaleRows<T>{x, factors.rows, overall});
      b_exponents = b_exponents + Exponents(overall);
    }
  } else {
    // The inverse's columns take the exponents of the matrix's rows.
    b_exponents = -Exponents(factors.rows.as_row());
  }
  if (adjoint) {
    vendor.trsm(Side::left, kUpper, Op::adjoint, factors.lu, x);
    vendor.trsm(Side::left, kUnitLower, Op::adjoint, factors.lu, x);
    x = permuted(vendor, x, factors.swaps, /*undo=*/true);
  } else {
    x = permuted(vendor, x, factors.swaps, /*undo=*/false);
    vendor.trsm(Side::left, kUnitLower, Op::none, factors.lu, x);
    vendor.trsm(Side::left, kUpper, Op::none, factors.lu, x);
  }
  scale(vendor, x, factors.exponents - b_exponents);
  store_result(vendor, x, problem.x, {factors.outcomes});
  store_status(vendor, factors.outcomes, problem.status, NonFinite::passes);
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

template <class T, class Vendor>
void store_determinants(Vendor& vendor, LuFactors<T> factors, const LuFactorProblem& problem) {
  using Real = RealOf<T>;
  const auto det = vendor.template allocate<T>();
  const auto sign = vendor.template allocate<T>();
  const auto log_abs = vendor.template allocate<Real>();
  // One thread takes a whole product, and would otherwise miss the cache at every pivot.
  const auto pivots = vendor.template allocate<T>(factors.lu.rows, 1);
  vendor.for_each(pivots.region(),
                  [=] MATSTACK_HD(Index k, Index i, Index) { pivots(k, i) = factors.lu(k, i, i); });
  const Matrices<T> diagonal = pivots.repeated_column();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    const Equilibration<Real> scaling{factors.exponents(k, 0), factors.rows.tile(k).col(0), 0};
    const Real exponent = -scaling.determinant_exponent(extent(factors.lu.rows));
    const Determinant<T> product = determinant_of(diagonal, factors.swaps, k, exponent);
    det(k) = product.value();
    sign(k) = product.sign();
    log_abs(k) = product.log_abs();
  });
  const Failed holds_nan{factors.outcomes, /*except_pivots=*/true};
  store_result(vendor, det, problem.det, holds_nan);
  store_result(vendor, sign, problem.sign, holds_nan);
  store_result(vendor, log_abs, problem.logabsdet, holds_nan);
}

template <class T, class Vendor>
void run(const Launch& launch, const SolveProblem& problem) {
  factor_and_solve<Vendor>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Vendor& vendor) {
        return factor_lu<T>(vendor, problem.a, problem.pivot, /*may_scale_rows=*/true);
      },
      [&](Vendor& vendor, const LuFactors<T>& factors) {
        solve_lu(vendor, factors, problem, /*adjoint=*/false);
      });
}

template <class T, class Vendor>
void run(const Launch& launch, const LuSolveProblem& problem) {
  factor_and_solve<Vendor>(
      launch, is_broadcast(problem.lu, launch.grid) && is_broadcast(problem.pivots, launch.grid),
      [&](Vendor& vendor) { return load_lu<T>(vendor, problem); },
      [&](Vendor& vendor, const LuFactors<T>& factors) {
        solve_lu(vendor, factors, problem, problem.adjoint);
      });
}

template <class T, class Vendor>
void run(const Launch& launch, const LuFactorProblem& problem) {
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const LuFactors<T> factors =
        factor_lu<T>(vendor, problem.a, problem.pivot, may_scale_rows(problem));
    if (problem.det.present() || problem.sign.present() || problem.logabsdet.present()) {
      store_determinants(vendor, factors, problem);
    }
    if (problem.lu.present()) {
      scale(vendor, factors.lu, -factors.exponents, Part::upper);
      store_result(vendor, factors.lu, problem.lu, {factors.outcomes, /*except_pivots=*/true});
    }
    store(vendor, factors.swaps, problem.pivots);
    store(vendor, factors.rows, problem.row_exponents);
    store_status(vendor, factors.outcomes, problem.status, NonFinite::passes);
  });
}

}  // namespace matstack::detail::vendor_route
