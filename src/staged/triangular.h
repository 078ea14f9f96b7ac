// Triangular solves and inverses through trsm.
#pragma once

#include "kernels/problems.h"
#include "staged/scaling.h"
#include "staged/system.h"

namespace matstack::detail::staged {

template <class T>
struct TriangularFactor {
  Matrices<T> values;
  Triangle triangle;
  /// Applied to the values.
  Exponents<RealOf<T>> exponents;
  Outcomes outcomes;
};

/// x = op(factor)⁻¹·x, where neither x carries a scaling.
template <class T, class Stage>
void substitute(Stage& stage, const TriangularFactor<T>& factor, Op op, Matrices<T> x) {
  const auto x_exponents = screen(stage, x, kRightHandSides);
  stage.trsm(Side::left, factor.triangle, op, factor.values, x);
  scale(stage, x, factor.exponents - x_exponents);
}

template <class T, class Stage>
TriangularFactor<T> screen_triangle(Stage& stage, Matrices<T> a, Triangle triangle, Reject reject) {
  const Outcomes outcomes = start_outcomes(stage);
  if (triangle.unit_diagonal) {
    const Part part = triangle.upper ? Part::strictly_upper : Part::strictly_lower;
    return {a, triangle, screen(stage, a, {Scaling::none, reject, part}, outcomes), outcomes};
  }
  const Part part = triangle.upper ? Part::upper : Part::lower;
  const auto exponents = screen(stage, a, {Scaling::centre_pivots, reject, part}, outcomes);
  record_zero_pivots(stage, a, outcomes);
  return {a, triangle, exponents, outcomes};
}

template <class T, class Stage>
Matrices<T> invert(Stage& stage, const TriangularFactor<T>& factor) {
  const auto x = identity<T>(stage, factor.values.rows);
  stage.trsm(Side::left, factor.triangle, Op::none, factor.values, x);
  scale(stage, x, factor.exponents);
  // An infinity times one of these zeros has left NaN in places that are known exactly.
  clear(stage, x, factor.triangle.upper ? Part::strictly_lower : Part::strictly_upper);
  if (factor.triangle.unit_diagonal) fill(stage, x.diagonal(), constant<T>(1));
  return x;
}

template <class T, class Stage>
void run(const Launch& launch, const TriangularSolveProblem& problem) {
  factor_and_solve<Stage>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Stage& stage) {
        return screen_triangle(stage, load<T>(stage, problem.a),
                               {problem.upper, problem.unit_diagonal}, Reject::nan);
      },
      [&](Stage& stage, const TriangularFactor<T>& factor) {
        const auto x = problem.b.present() ? load<T>(stage, problem.b) : invert(stage, factor);
        if (problem.b.present()) substitute(stage, factor, Op::none, x);
        store_result(stage, x, problem.x, {factor.outcomes});
        store_status(stage, factor.outcomes, problem.status, NonFinite::passes);
      });
}

}  // namespace matstack::detail::staged
