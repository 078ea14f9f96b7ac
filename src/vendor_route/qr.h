// QR, and least squares by QR. It is LAPACK's gels, except that Q is formed and applied by gemm.
#pragma once

#include "kernels/qr.h"
#include "vendor_route/row_blocks.h"
#include "vendor_route/triangular.h"

namespace matstack::detail::vendor_route {

template <class T, class Vendor>
void run(const Launch& launch, const QrProblem& problem);

/// For one matrix. Q is the blocks' own Qs, times their shares of the reduced matrix's Q.
template <class T, class Vendor>
void qr_by_row_blocks(const RowBlocks& blocks, const QrProblem& problem) {
  const bool with_q = problem.q.present();
  const Reduced<T> short_a(blocks, problem.a.cols);
  const Reduced<T> short_q(blocks, with_q ? problem.a.cols : 0);
  const Operand q_blocks = blocks.blocks(problem.q);

  run<T, Vendor>(blocks.launch(), QrProblem{blocks.blocks(problem.a), q_blocks,
                                            blocks.reduced_blocks(short_a.operand())});
  blocks.copy_spare_rows<T, Vendor>(problem.a, short_a.operand());
  run<T, Vendor>(blocks.one_matrix(), QrProblem{short_a.operand(), short_q.operand(), problem.r});
  if (!with_q) return;

  Vendor::for_each_chunk(blocks.launch(), [&](Vendor& vendor) {
    const auto own = load<T>(vendor, q_blocks);
    const auto share = load<T>(vendor, blocks.reduced_blocks(short_q.operand()));
    vendor.write(multiply<T>(vendor, {own}, {share}), q_blocks);
  });
  blocks.copy_spare_rows<T, Vendor>(short_q.operand(), problem.q);
}

template <class T, class Vendor>
void run(const Launch& launch, const QrProblem& problem) {
  const Grid& grid = launch.grid;
  if (const auto blocks = RowBlocks::of(launch, problem.a);
      blocks && problem.r.rows == problem.a.cols) {
    for (Index k = 0; k < grid.count; ++k) {
      qr_by_row_blocks<T, Vendor>(
          *blocks, {matrix_of<T>(problem.a, grid, k), matrix_of<T>(problem.q, grid, k),
                    matrix_of<T>(problem.r, grid, k)});
    }
    return;
  }
  Vendor::for_each_chunk(launch, [&](Vendor& vendor) {
    const Outcomes outcomes = start_outcomes(vendor);
    const auto [q, r] = decompose_qr(vendor, load<T>(vendor, problem.a), problem.r.rows,
                                     problem.q.present(), outcomes);
    store_result(vendor, q, problem.q, {outcomes});
    store_result(vendor, r, problem.r, {outcomes});
  });
}

/// Q is explicit, because LAPACK writes to the reflectors while it applies them, and threads may
/// share these factors.
template <class T>
struct LeastSquaresFactors {
  Term<T> q;
  TriangularFactor<T> r;
};

/// `tall` may be square.
template <class T, class Vendor>
LeastSquaresFactors<T> factor_least_squares(Vendor& vendor, const Operand& tall) {
  const Outcomes outcomes = start_outcomes(vendor);
  const auto a = load<T>(vendor, tall);
  const auto exponents = check_and_equilibrate(vendor, a, {Scaling::centre_pivots});
  const auto [q, r] = decompose_qr(vendor, a, a.cols, /*with_q=*/true, outcomes);
  record_zero_pivots(vendor, r, outcomes);
  return {{q}, {r, kUpper, exponents, outcomes}};
}

template <class T, class Vendor>
void solve_least_squares(Vendor& vendor, const LeastSquaresFactors<T>& factors,
                         const QrSolveProblem& problem, NonFinite non_finite) {
  const TriangularFactor<T>& r = factors.r;
  const bool rejects = non_finite == NonFinite::fails;
  const Outcomes outcomes = rejects ? own_outcomes(vendor, r.outcomes) : r.outcomes;
  EquilibrationRule rule = kRightHandSides;
  if (rejects) rule.reject = Reject::non_finite;
  auto x = load<T>(vendor, problem.b);
  const auto b_exponents = check_and_equilibrate(vendor, x, rule, outcomes);
  if (problem.a.rows >= problem.a.cols) {
    x = multiply<T>(vendor, factors.q.adjoint(), {x});
    vendor.trsm(Side::left, kUpper, Op::none, r.values, x);
  } else {
    vendor.trsm(Side::left, kUpper, Op::adjoint, r.values, x);
    x = multiply<T>(vendor, factors.q, {x});
  }
  scale(vendor, x, r.exponents - b_exponents);
  store_result(vendor, x, problem.x, {outcomes});

  const auto ranks = vendor.template allocate<std::int32_t>();
  fill(vendor, ranks, static_cast<std::int32_t>(r.values.rows));
  store_rank(vendor, ranks, problem.rank, outcomes, non_finite);
  store_status(vendor, outcomes, problem.status, non_finite);
}

template <class T, class Vendor>
void run(const Launch& launch, const QrSolveProblem& problem) {
  const Operand& a = problem.a;
  const bool shared = is_broadcast(a, launch.grid);
  if (const auto blocks = RowBlocks::of(launch, a); blocks && !shared) {
    solve_by_row_blocks<T, Vendor>(
        launch, *blocks, problem,
        [](const Launch& one, const QrSolveProblem& shorter) { run<T, Vendor>(one, shorter); });
    return;
  }
  factor_and_solve<Vendor>(
      launch, shared,
      [&](Vendor& vendor) {
        return factor_least_squares<T>(vendor, a.rows >= a.cols ? a : a.adjoint());
      },
      [&](Vendor& vendor, const LeastSquaresFactors<T>& factors) {
        solve_least_squares(vendor, factors, problem, NonFinite::passes);
      });
}

}  // namespace matstack::detail::vendor_route
