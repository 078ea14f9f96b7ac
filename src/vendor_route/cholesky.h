// Cholesky factors and solves through potrf and trsm. It is LAPACK's posv, with range scaling.
#pragma once

#include "kernels/cholesky.h"
#include "vendor_route/contract.h"
#include "vendor_route/triangular.h"

namespace matstack::detail::vendor_route {

/// Leaves zeros above the diagonal: a vendor that uses that part as workspace must not find NaNs.
template <class T, class Vendor>
void keep_hermitian_lower(Vendor& vendor, Matrices<T> a) {
  vendor.for_each(a.region(Part::upper), [=] MATSTACK_HD(Index k, Index i, Index j) {
    a(k, i, j) = i == j ? T(real(a(k, i, j))) : constant<T>(0);
  });
}

/// Loads the lower triangle, and makes its diagonal real.
template <class T, class Vendor>
Matrices<T> load_lower(Vendor& vendor, const Operand& operand) {
  const auto a = vendor.template allocate<T>(operand.rows, operand.cols);
  if constexpr (CopiesTriangles<Vendor, T>) {
    vendor.read_lower(operand, a);
    vendor.for_each({1, a.cols},
                    [=](Index k, Index, Index j) { a(k, j, j) = T(real(a(k, j, j))); });
  } else {
    vendor.read(operand, a);
    keep_hermitian_lower(vendor, a);
  }
  return a;
}

template <class T, class Vendor>
TriangularFactor<T> factor_cholesky(Vendor& vendor, const Operand& operand, Outcomes outcomes) {
  const auto a = load_lower<T>(vendor, operand);
  const auto exponents = check_and_equilibrate(
      vendor, a, {Scaling::centre_pivots, Reject::non_finite, Part::lower}, outcomes);
  replace_failed(vendor, a, outcomes);
  const auto info = vendor.template allocate<std::int32_t>();
  vendor.potrf(a, info);
  vendor.for_each({a.rows, 1}, [=] MATSTACK_HD(Index k, Index i, Index) {
    // Some vendors take a pivot that overflowed into NaN for a positive one.
    if (info(k) == i + 1 || (info(k) == 0 && !(real(a(k, i, i)) > 0))) record(outcomes(k), i + 1);
  });
  return {a, kLower, exponents * RealOf<T>(0.5), outcomes};
}

/// Undoes the scaling, or fills a failed matrix with NaN. One pass does both, since launches take
/// much of the time of a lone matrix on a GPU.
template <class T, class Vendor>
void unscale_or_fill_nan(Vendor& vendor, TriangularFactor<T> l) {
  vendor.for_each(
      l.values.region(),
      [=] MATSTACK_HD(Index k, Index i, Index j) {
        T& entry = l.values(k, i, j);
        entry =
            l.outcomes(k) != 0 ? not_a_number<T>() : times_power_of_two(entry, -l.exponents(k, j));
      },
      [=] MATSTACK_HD(Index k, Index j) { return l.outcomes(k) != 0 || l.exponents(k, j) != 0; });
}

template <class T, class Vendor>
void run(const Launch& launch, const CholeskyProblem& problem) {
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const auto factor = factor_cholesky<T>(vendor, problem.a, start_outcomes(vendor));
    if constexpr (CopiesTriangles<Vendor, T>) {
      unscale_or_fill_nan(vendor, factor);
      vendor.write_lower(factor.values, problem.factor, factor.outcomes);
    } else {
      clear(vendor, factor.values, Part::strictly_upper);
      unscale_or_fill_nan(vendor, factor);
      vendor.write(factor.values, problem.factor);
    }
    store_status(vendor, factor.outcomes, problem.status, NonFinite::fails);
  });
}

template <class T, class Vendor>
void run(const Launch& launch, const CholeskySolveProblem& problem) {
  factor_and_solve<Vendor>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Vendor& vendor) {
        if (!problem.factored) return factor_cholesky<T>(vendor, problem.a, start_outcomes(vendor));
        return equilibrate_triangle(vendor, load_lower<T>(vendor, problem.a), kLower,
                                    Reject::non_finite);
      },
      [&](Vendor& vendor, const TriangularFactor<T>& factor) {
        const auto x = load<T>(vendor, problem.b);
        substitute(vendor, factor, Op::none, x);
        substitute(vendor, factor, Op::adjoint, x);
        store_result(vendor, x, problem.x, {factor.outcomes});
        store_status(vendor, factor.outcomes, problem.status, NonFinite::fails);
      });
}

}  // namespace matstack::detail::vendor_route
