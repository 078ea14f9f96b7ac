// Hermitian eigenproblems, plain and generalised.
#pragma once

#include "staged/cholesky.h"
#include "staged/dither.h"

namespace matstack::detail::staged {

template <class T>
struct HermitianEigensystem {
  Matrices<RealOf<T>> values;
  Matrices<T> vectors;
};

/// cuSOLVER can leave close values out of order.
template <class T, class Stage>
HermitianEigensystem<T> sorted(Stage& stage, Matrices<RealOf<T>> values, Matrices<T> vectors,
                               bool with_vectors) {
  const Index n = values.rows;
  const auto places = stage.template allocate<std::int32_t>(n);
  const auto ascending = stage.template allocate<RealOf<T>>(n);
  stage.for_each(values.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    const RealOf<T> value = values(k, i);
    std::int32_t place = 0;
    for (Index j = 0; j < n; ++j) place += j < i ? values(k, j) <= value : values(k, j) < value;
    places(k, i) = place;
    ascending(k, place) = value;
  });
  if (!with_vectors) return {ascending, vectors};
  const auto moved = stage.template allocate<T>(n, n);
  stage.for_each(vectors.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    moved(k, i, places(k, j)) = vectors(k, i, j);
  });
  return {ascending, moved};
}

/// Destroys `a`.
template <class T, class Stage>
HermitianEigensystem<T> decompose_eigh(Stage& stage, Matrices<T> a, bool with_vectors,
                                       Outcomes outcomes) {
  const auto values = stage.template allocate<RealOf<T>>(a.rows);
  const auto info = stage.template allocate<std::int32_t>();
  if constexpr (Stage::kEighNeedsGuards) dither_hermitian(stage, a);
  stage.eigh(a, values, with_vectors, info);
  record_no_convergence(stage, info, outcomes);
  record_breakdown(stage, values, outcomes);
  if constexpr (Stage::kEighNeedsGuards) {
    return sorted(stage, values, a, with_vectors);
  } else {
    return {values, a};
  }
}

template <class T, class Stage>
void solve_eigh(Stage& stage, const EighProblem& problem) {
  const Outcomes outcomes = start_outcomes(stage);
  const auto a = load<T>(stage, problem.a);
  make_hermitian(stage, a);

  // With b = L·Lᴴ, the matrix L⁻¹·a·L⁻ᴴ has the same values, and the vectors Lᴴ·v.
  TriangularFactor<T> l{};
  Exponents<RealOf<T>> exponents;
  if (problem.b.present()) {
    exponents = screen(stage, a, {Scaling::centre, Reject::non_finite}, outcomes);
    l = factor_cholesky<T>(stage, problem.b, outcomes);
    stage.trsm(Side::left, kLower, Op::none, l.values, a);
    stage.trsm(Side::right, kLower, Op::adjoint, l.values, a);
    make_hermitian(stage, a);
    exponents = exponents - l.exponents * 2;
  }
  const auto to_unit = screen(stage, a, {Scaling::unit, Reject::non_finite}, outcomes);
  replace_failed(stage, a, outcomes);
  const auto [values, vectors] = decompose_eigh(stage, a, problem.vectors.present(), outcomes);

  scale(stage, values, -exponents - to_unit);
  if (problem.b.present() && problem.vectors.present()) {
    stage.trsm(Side::left, kLower, Op::adjoint, l.values, vectors);
    scale(stage, vectors, l.exponents);
  }
  store_result(stage, values, problem.values, {outcomes});
  store_result(stage, vectors, problem.vectors, {outcomes});
  store_status(stage, outcomes, problem.status, NonFinite::fails);
}

template <class T, class Stage>
void run(const Launch& launch, const EighProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) { solve_eigh<T>(stage, problem); });
}

}  // namespace matstack::detail::staged
