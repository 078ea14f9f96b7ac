// The polar decomposition, from the SVD.
#pragma once

#include "staged/lu.h"
#include "staged/svd.h"

namespace matstack::detail::staged {

/// Where u·vh is a reflection, negates the least singular value and its column of u.
template <class T, class Stage>
void prefer_rotation(Stage& stage, const SvdFactors<T>& factors) {
  const auto lu = multiply(stage, factors.u, factors.vh);
  const auto swaps = eliminate(stage, lu, /*pivot=*/true);
  const auto signs = stage.template allocate<RealOf<T>>();
  const auto u = factors.u.stored;
  const auto s = factors.s;
  const Index last = s.rows - 1;
  stage.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    signs(k) = real(determinant_of(lu, swaps, k, 0).sign());
    s(k, last) *= signs(k);
  });
  stage.for_each({u.rows, 1}, [=] MATSTACK_HD(Index k, Index i, Index) {
    u(k, i, last) = u(k, i, last) * signs(k);
  });
}

/// v·diag(s)·vh.
template <class T, class Stage>
Matrices<T> stretch_of(Stage& stage, Term<T> vh, Matrices<RealOf<T>> s) {
  const auto weighted = stage.template allocate<T>(vh.rows(), vh.cols());
  stage.for_each(weighted.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    weighted(k, i, j) = vh(k, i, j) * s(k, i);
  });
  const auto stretch = multiply<T>(stage, vh.adjoint(), {weighted});
  make_hermitian(stage, stretch);
  return stretch;
}

template <class T, class Stage>
void run(const Launch& launch, const PolarProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const auto factors = decompose_svd<T>(stage, problem.a, Vectors::thin);
    if constexpr (!kIsComplex<T>) {
      if (problem.rotation) prefer_rotation(stage, factors);
    }
    store_result(stage, multiply(stage, factors.u, factors.vh), problem.u, {factors.outcomes});
    const auto p = stretch_of(stage, factors.vh, factors.s);
    scale(stage, p, -factors.exponents);
    store_result(stage, p, problem.p, {factors.outcomes});
    store_status(stage, factors.outcomes, problem.status, NonFinite::fails);
  });
}

}  // namespace matstack::detail::staged
