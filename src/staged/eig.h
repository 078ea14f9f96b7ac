// General eigenproblems through geev, which balances the matrix itself.
#pragma once

#include "kernels/problems.h"
#include "staged/dither.h"
#include "staged/scaling.h"

namespace matstack::detail::staged {

template <class Real>
struct Eigensystem {
  Matrices<Complex<Real>> values;
  Matrices<Complex<Real>> vectors;
};

/// From geev's real form, in which a conjugate pair of vectors is a column of real parts and then
/// one of imaginary parts.
template <class Real, class Stage>
Eigensystem<Real> unpack(Stage& stage, Matrices<Real> parts, Matrices<Real> packed) {
  const Index n = parts.rows;
  const auto values = stage.template allocate<Complex<Real>>(n);
  stage.for_each(values.region(), [=] MATSTACK_HD(Index k, Index i, Index) {
    values(k, i) = Complex<Real>(parts(k, i, 0), parts(k, i, 1));
  });
  if (!packed.present()) return {values, {}};

  const auto vectors = stage.template allocate<Complex<Real>>(n, n);
  stage.for_each(vectors.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    // The bounds matter only to a failed matrix, whose values are arbitrary.
    if (parts(k, j, 1) > 0 && j + 1 < n) {
      vectors(k, i, j) = Complex<Real>(packed(k, i, j), packed(k, i, j + 1));
    } else if (parts(k, j, 1) < 0 && j > 0) {
      vectors(k, i, j) = Complex<Real>(packed(k, i, j - 1), -packed(k, i, j));
    } else {
      vectors(k, i, j) = Complex<Real>(packed(k, i, j));
    }
  });
  return {values, vectors};
}

/// Where values repeat, cuSOLVER's vectors can be NaN. That hangs on the rounding, so such a matrix
/// gets further attempts with its last bits changed.
template <class T, class Stage>
void attempt_geev(Stage& stage, Matrices<T> a, Matrices<T> values, Matrices<T> vectors,
                  Outcomes outcomes) {
  const auto info = stage.template allocate<std::int32_t>();
  const auto inspect = [&] {
    record_breakdown(stage, values, info);
    if (vectors.present()) record_breakdown(stage, vectors, info);
  };
  if constexpr (Stage::kGeevAttempts == 1) {
    stage.geev(a, values, vectors, info);
  } else {
    const auto work = stage.template allocate<T>(a.rows, a.cols);
    copy(stage, a, work, a.region());
    stage.geev(work, values, vectors, info);
    for (int attempt = 1; attempt < Stage::kGeevAttempts; ++attempt) {
      inspect();
      dither_elements(stage, a, work, attempt);
      stage.geev_again(work, values, vectors, info);
    }
  }
  inspect();
  record_no_convergence(stage, info, outcomes);
}

template <class T, class Stage>
Eigensystem<RealOf<T>> decompose_eig(Stage& stage, Matrices<T> a, bool with_vectors,
                                     Outcomes outcomes) {
  const auto values = stage.template allocate<T>(a.rows, kIsComplex<T> ? 1 : 2);
  const auto vectors = with_vectors ? stage.template allocate<T>(a.rows, a.rows) : Matrices<T>();
  attempt_geev(stage, a, values, vectors, outcomes);
  if constexpr (kIsComplex<T>) {
    return {values, vectors};
  } else {
    return unpack(stage, values, vectors);
  }
}

template <class T, class Stage>
void run(const Launch& launch, const EigProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const Outcomes outcomes = start_outcomes(stage);
    const auto a = load<T>(stage, problem.a);
    // Centred, since scaling to 1 would flush the small entries that balancing depends on.
    const auto exponents = screen(stage, a, {Scaling::centre, Reject::non_finite}, outcomes);
    replace_failed(stage, a, outcomes);
    const auto [values, vectors] = decompose_eig(stage, a, problem.vectors.present(), outcomes);
    scale(stage, values, -exponents);
    store_result(stage, values, problem.values, {outcomes});
    store_result(stage, vectors, problem.vectors, {outcomes});
    store_status(stage, outcomes, problem.status, NonFinite::fails);
  });
}

}  // namespace matstack::detail::staged
