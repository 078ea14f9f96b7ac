// Hermitian eigenproblems, plain and generalised.
#pragma once

#include "staged/cholesky.h"

namespace matstack::detail::staged {

/// Adds rounding-sized noise to the lower triangle of a matrix that is scaled near to 1.
/// cuSOLVER's reflectors lose their orthogonality on a column too small to square, as a graded or a
/// constant matrix soon has. With the noise, no column gets that small.
template <class T, class Stage>
void dither(Stage& stage, Matrices<T> a) {
  using Real = RealOf<T>;
  const auto sizes = stage.template allocate<Magnitudes<Real>>().repeated_column();
  clear(stage, sizes);
  stage.measure(a, Part::lower, sizes);
  const Real off_diagonal = Limits<Real>::eps / static_cast<Real>(a.rows);
  stage.for_each(a.region(Part::lower), [=] MATSTACK_HD(Index k, Index i, Index j) {
    auto bits = static_cast<std::uint32_t>(i * a.rows + j + 1) * 0x9E3779B9U;
    bits = (bits ^ bits >> 15) * 0x9E3779B9U;
    const Real noise = static_cast<Real>(static_cast<std::int32_t>(bits)) * kPowerOfTwo<Real, -31>;
    a(k, i, j) = a(k, i, j) + T(noise * sizes(k, 0, j).largest *
                                (i == j ? 2 * Limits<Real>::eps : off_diagonal));
  });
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
  if constexpr (Stage::kEighNeedsDither) dither(stage, a);

  const auto values = stage.template allocate<RealOf<T>>(a.rows);
  const auto info = stage.template allocate<std::int32_t>();
  stage.eigh(a, values, problem.vectors.present(), info);
  record_no_convergence(stage, info, outcomes);

  scale(stage, values, -exponents - to_unit);
  if (problem.b.present() && problem.vectors.present()) {
    stage.trsm(Side::left, kLower, Op::adjoint, l.values, a);
    scale(stage, a, l.exponents);
  }
  store_result(stage, values, problem.values, {outcomes});
  store_result(stage, a, problem.vectors, {outcomes});
  store_status(stage, outcomes, problem.status, NonFinite::fails);
}

template <class T, class Stage>
void run(const Launch& launch, const EighProblem& problem) {
  Stage::for_each_chunk(launch, [&](Stage& stage) { solve_eigh<T>(stage, problem); });
}

}  // namespace matstack::detail::staged
