// The singular value decomposition.
#pragma once

#include "kernels/problems.h"
#include "staged/householder.h"
#include "staged/second_try.h"

namespace matstack::detail::staged {

/// 2^exponents·a = u·diag(s)·vh.
template <class T>
struct SvdFactors {
  Term<T> u;
  Matrices<RealOf<T>> s;
  Term<T> vh;
  Exponents<RealOf<T>> exponents;
  Outcomes outcomes;
};

enum class Vectors { none, thin, full };

/// Fills in u, s and vh, for a screened matrix that is not wide. `reload` restores `a`.
template <class T, class Stage>
void decompose_directly(Stage& stage, Matrices<T> a, Vectors vectors, SvdFactors<T>& factors,
                        FunctionRef<void()> reload) {
  factors.s = stage.template allocate<RealOf<T>>(a.cols);
  if (vectors != Vectors::none) {
    factors.u = {stage.template allocate<T>(a.rows, vectors == Vectors::full ? a.rows : a.cols)};
    factors.vh = {stage.template allocate<T>(a.cols, a.cols)};
  }
  const auto info = stage.template allocate<std::int32_t>();
  const bool by_vendor = stage.svd(a, factors.u.stored, factors.s, factors.vh.stored, info);
  if (by_vendor) {
    retry_failures(stage, factors.s, info, [&] {
      reload();
      stage.svd_again(a, factors.u.stored, factors.s, factors.vh.stored, info);
    });
  }
  record_no_convergence(stage, info, factors.outcomes);
}

/// The same, from the SVD of R.
template <class T, class Stage>
void decompose_through_qr(Stage& stage, Matrices<T> a, Vectors vectors, SvdFactors<T>& factors) {
  const auto qr = decompose_qr(stage, a, vectors == Vectors::full ? a.rows : a.cols,
                               vectors != Vectors::none, factors.outcomes);
  const auto square = stage.template allocate<T>(a.cols, a.cols);
  const auto load_r = [&] { copy(stage, qr.r, square, square.region()); };
  load_r();
  decompose_directly(stage, square, vectors, factors, load_r);
  if (vectors == Vectors::none) return;
  factors.u = {multiply<T>(stage, {qr.q.first_columns(a.cols)}, factors.u)};
  if (vectors == Vectors::full) {
    copy(stage, factors.u.stored, qr.q, factors.u.stored.region());
    factors.u = {qr.q};
  }
}

/// For any shape.
template <class T, class Stage>
SvdFactors<T> decompose_svd(Stage& stage, const Operand& operand, Vectors vectors) {
  const bool wide = operand.rows < operand.cols;
  const Operand tall = wide ? operand.adjoint() : operand;
  const auto a = load<T>(stage, tall);
  SvdFactors<T> factors;
  factors.outcomes = start_outcomes(stage);
  factors.exponents = screen(stage, a, {Scaling::unit, Reject::non_finite}, factors.outcomes);
  replace_failed(stage, a, factors.outcomes);

  const bool only_r_is_small = a.cols <= Stage::kLargestOwnSvd && a.rows > Stage::kLargestOwnSvd;
  if (a.rows >= 2 * a.cols || only_r_is_small) {
    decompose_through_qr(stage, a, vectors, factors);
  } else {
    decompose_directly(stage, a, vectors, factors, [&] {
      stage.read(tall, a);
      scale(stage, a, factors.exponents);
      replace_failed(stage, a, factors.outcomes);
    });
  }
  if (!wide) return factors;
  return {factors.vh.adjoint(), factors.s, factors.u.adjoint(), factors.exponents,
          factors.outcomes};
}

template <class T, class Stage>
void run(const Launch& launch, const SvdProblem& problem) {
  const Vectors shape = problem.u.cols > problem.a.cols ? Vectors::full : Vectors::thin;
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const auto factors =
        decompose_svd<T>(stage, problem.a, problem.u.present() ? shape : Vectors::none);
    scale(stage, factors.s, -factors.exponents);
    store_result(stage, factors.u.stored, problem.u, {factors.outcomes});
    store_result(stage, factors.s, problem.s, {factors.outcomes});
    store_result(stage, factors.vh.stored, problem.vh, {factors.outcomes});
    store_status(stage, factors.outcomes, problem.status, NonFinite::fails);
  });
}

}  // namespace matstack::detail::staged
