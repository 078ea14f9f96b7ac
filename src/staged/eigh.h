// Hermitian eigenproblems, plain and generalised.
#pragma once

#include "staged/cholesky.h"
#include "staged/dither.h"
#include "staged/second_try.h"

namespace matstack::detail::staged {

template <class T>
struct HermitianEigensystem {
  Matrices<RealOf<T>> values;
  Matrices<T> vectors;
};

/// cuSOLVER can leave close values out of order. The vectors, if present, go to `moved`.
template <class T, class Stage>
HermitianEigensystem<T> sorted(Stage& stage, Matrices<RealOf<T>> values, Matrices<T> vectors,
                               Matrices<T> moved) {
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
  if (!vectors.present()) return {ascending, vectors};
  stage.for_each(vectors.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    moved(k, i, places(k, j)) = vectors(k, i, j);
  });
  return {ascending, moved};
}

/// Destroys `a`. `reload` puts it in the matrices that it is given.
template <class T, class Stage>
HermitianEigensystem<T> decompose_eigh(Stage& stage, Matrices<T> a, bool with_vectors,
                                       Outcomes outcomes, FunctionRef<void(Matrices<T>)> reload) {
  const auto values = stage.template allocate<RealOf<T>>(a.rows);
  const auto info = stage.template allocate<std::int32_t>();
  const auto vectors = with_vectors ? a : Matrices<T>();
  // Neither a second try nor the sort may overwrite the vectors that have been found.
  constexpr bool kNeedsSpare = !Stage::kOneMatrixAtATime || Stage::kEighNeedsGuards;
  const auto spare = kNeedsSpare && with_vectors ? stage.template allocate<T>(a.rows, a.rows) : a;
  if constexpr (Stage::kEighNeedsGuards) dither_hermitian(stage, a);
  stage.eigh(a, values, with_vectors, info);
  retry_failures(stage, values, info, [&] {
    reload(spare);
    stage.eigh_again(spare, values, vectors, info);
  });
  record_no_convergence(stage, info, outcomes);
  if constexpr (Stage::kEighNeedsGuards) {
    return sorted(stage, values, vectors, spare);
  } else {
    return {values, vectors};
  }
}

/// With b = L·Lᴴ, the matrix L⁻¹·a·L⁻ᴴ has the same values, and the vectors Lᴴ·v.
template <class T, class Stage>
void reduce_to_standard(Stage& stage, Matrices<T> a, Matrices<T> l) {
  stage.trsm(Side::left, kLower, Op::none, l, a);
  stage.trsm(Side::right, kLower, Op::adjoint, l, a);
  make_hermitian(stage, a);
}

template <class T, class Stage>
void solve_eigh(Stage& stage, const EighProblem& problem) {
  const Outcomes outcomes = start_outcomes(stage);
  const auto a = load<T>(stage, problem.a);
  make_hermitian(stage, a);

  TriangularFactor<T> l{};
  Exponents<RealOf<T>> to_centre;
  Exponents<RealOf<T>> exponents;
  if (problem.b.present()) {
    to_centre = screen(stage, a, {Scaling::centre, Reject::non_finite}, outcomes);
    l = factor_cholesky<T>(stage, problem.b, outcomes);
    reduce_to_standard(stage, a, l.values);
    exponents = to_centre - l.exponents * 2;
  }
  const auto to_unit = screen(stage, a, {Scaling::unit, Reject::non_finite}, outcomes);
  replace_failed(stage, a, outcomes);
  const auto reload = [&](Matrices<T> fresh) {
    stage.read(problem.a, fresh);
    make_hermitian(stage, fresh);
    scale(stage, fresh, to_centre);
    if (problem.b.present()) reduce_to_standard(stage, fresh, l.values);
    scale(stage, fresh, to_unit);
    replace_failed(stage, fresh, outcomes);
  };
  const auto [values, vectors] =
      decompose_eigh<T>(stage, a, problem.vectors.present(), outcomes, reload);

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
