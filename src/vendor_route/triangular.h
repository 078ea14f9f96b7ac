// Triangular solves and inverses through trsm. It is LAPACK's trtrs, with range scaling.
#pragma once

#include "kernels/triangular.h"
#include "vendor_route/scaling.h"
#include "vendor_route/system.h"

namespace matstack::detail::vendor_route {

template <class T>
struct TriangularFactor {
  Matrices<T> values;
  Triangle triangle;
  /// The values are multiplied by these powers of two.
  Exponents<RealOf<T>> exponents;
  Outcomes outcomes;
};

/// x = op(factor)⁻¹·x, where neither x carries a scaling.
template <class T, class Vendor>
void substitute(Vendor& vendor, const TriangularFactor<T>& factor, Op op, Matrices<T> x) {
  const auto x_exponents = check_and_equilibrate(vendor, x, kRightHandSides);
  vendor.trsm(Side::left, factor.triangle, op, factor.values, x);
  scale(vendor, x, factor.exponents - x_exponents);
}

template <class T, class Vendor>
TriangularFactor<T> equilibrate_triangle(Vendor& vendor, Matrices<T> a, Triangle triangle,
                                         Reject reject) {
  const Outcomes outcomes = start_outcomes(vendor);
  if (triangle.unit_diagonal) {
    const Part part = triangle.upper ? Part::strictly_upper : Part::strictly_lower;
    return {a, triangle, check_and_equilibrate(vendor, a, {Scaling::none, reject, part}, outcomes),
            outcomes};
  }
  const Part part = triangle.upper ? Part::upper : Part::lower;
  const auto exponents =
      check_and_equilibrate(vendor, a, {Scaling::centre_pivots, reject, part}, outcomes);
  record_zero_pivots(vendor, a, outcomes);
  return {a, triangle, exponents, outcomes};
}

template <class T, class Vendor>
Matrices<T> invert(Vendor& vendor, const TriangularFactor<T>& factor) {
  const auto x = identity<T>(vendor, factor.values.rows);
  vendor.trsm(Side::left, factor.triangle, Op::none, factor.values, x);
  scale(vendor, x, factor.exponents);
  // An infinity times one of these zeros has left NaN in places that are known exactly.
  clear(vendor, x, factor.triangle.upper ? Part::strictly_lower : Part::strictly_upper);
  if (factor.triangle.unit_diagonal) fill(vendor, x.diagonal(), constant<T>(1));
  return x;
}

template <class T, class Vendor>
void run(const Launch& launch, const TriangularSolveProblem& problem) {
  factor_and_solve<Vendor>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Vendor& vendor) {
        return equilibrate_triangle(vendor, load<T>(vendor, problem.a),
                                    {problem.upper, problem.unit_diagonal}, Reject::nan);
      },
      [&](Vendor& vendor, const TriangularFactor<T>& factor) {
        const auto x = problem.b.present() ? load<T>(vendor, problem.b) : invert(vendor, factor);
        if (problem.b.present()) substitute(vendor, factor, Op::none, x);
        store_result(vendor, x, problem.x, {factor.outcomes});
        store_status(vendor, factor.outcomes, problem.status, NonFinite::passes);
      });
}

}  // namespace matstack::detail::vendor_route
