// Cholesky factors and solves through potrf and trsm.
#pragma once

#include "staged/triangular.h"

namespace matstack::detail::staged {

template <class Stage>
inline constexpr bool kCopiesTriangles = requires(Stage& stage, Operand from, Matrices<float> to) {
  stage.read_lower(from, to);
};

/// Leaves zeros above the diagonal: a vendor that uses that part as workspace must not find NaNs.
template <class T, class Stage>
void keep_hermitian_lower(Stage& stage, Matrices<T> a) {
  stage.for_each(a.region(Part::upper), [=] MATSTACK_HD(Index k, Index i, Index j) {
    a(k, i, j) = i == j ? T(real(a(k, i, j))) : constant<T>(0);
  });
}

/// With a real diagonal.
template <class T, class Stage>
Matrices<T> load_lower(Stage& stage, const Operand& operand) {
  const auto a = stage.template allocate<T>(operand.rows, operand.cols);
  if constexpr (kCopiesTriangles<Stage>) {
    stage.read_lower(operand, a);
    stage.for_each({1, a.cols}, [=](Index k, Index, Index j) { a(k, j, j) = T(real(a(k, j, j))); });
  } else {
    stage.read(operand, a);
    keep_hermitian_lower(stage, a);
  }
  return a;
}

template <class T, class Stage>
TriangularFactor<T> factor_cholesky(Stage& stage, const Operand& operand, Outcomes outcomes) {
  const auto a = load_lower<T>(stage, operand);
  const auto exponents =
      screen(stage, a, {Scaling::centre_pivots, Reject::non_finite, Part::lower}, outcomes);
  replace_failed(stage, a, outcomes);
  const auto info = stage.template allocate<std::int32_t>();
  stage.potrf(a, info);
  stage.for_each({a.rows, 1}, [=] MATSTACK_HD(Index k, Index i, Index) {
    // Some vendors take a pivot that overflowed into NaN for a positive one.
    if (info(k) == i + 1 || (info(k) == 0 && !(real(a(k, i, i)) > 0))) record(outcomes(k), i + 1);
  });
  return {a, kLower, exponents * RealOf<T>(0.5), outcomes};
}

/// In one pass, since the launches are much of the time of one matrix on a GPU.
template <class T, class Stage>
void unscale_or_spoil(Stage& stage, TriangularFactor<T> l) {
  stage.for_each(
      l.values.region(),
      [=] MATSTACK_HD(Index k, Index i, Index j) {
        T& entry = l.values(k, i, j);
        entry =
            l.outcomes(k) != 0 ? not_a_number<T>() : times_power_of_two(entry, -l.exponents(k, j));
      },
      [=] MATSTACK_HD(Index k, Index j) { return l.outcomes(k) != 0 || l.exponents(k, j) != 0; });
}

template <class T, class Stage>
void run(const Launch& launch, const CholeskyProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const auto factor = factor_cholesky<T>(stage, problem.a, start_outcomes(stage));
    if constexpr (kCopiesTriangles<Stage>) {
      unscale_or_spoil(stage, factor);
      stage.write_lower(factor.values, problem.factor, factor.outcomes);
    } else {
      clear(stage, factor.values, Part::strictly_upper);
      unscale_or_spoil(stage, factor);
      stage.write(factor.values, problem.factor);
    }
    store_status(stage, factor.outcomes, problem.status, NonFinite::fails);
  });
}

template <class T, class Stage>
void run(const Launch& launch, const CholeskySolveProblem& problem) {
  factor_and_solve<Stage>(
      launch, is_broadcast(problem.a, launch.grid),
      [&](Stage& stage) {
        if (!problem.factored) return factor_cholesky<T>(stage, problem.a, start_outcomes(stage));
        return screen_triangle(stage, load_lower<T>(stage, problem.a), kLower, Reject::non_finite);
      },
      [&](Stage& stage, const TriangularFactor<T>& factor) {
        const auto x = load<T>(stage, problem.b);
        substitute(stage, factor, Op::none, x);
        substitute(stage, factor, Op::adjoint, x);
        store_result(stage, x, problem.x, {factor.outcomes});
        store_status(stage, factor.outcomes, problem.status, NonFinite::fails);
      });
}

}  // namespace matstack::detail::staged
