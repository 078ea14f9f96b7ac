// QR, and least squares by QR.
#pragma once

#include "staged/row_blocks.h"
#include "staged/triangular.h"

namespace matstack::detail::staged {

template <class T, class Stage>
void run(const Launch& launch, const QrProblem& problem);

/// For one matrix. Q is the blocks' own Qs, times their shares of the reduced matrix's Q.
template <class T, class Stage>
void qr_by_row_blocks(const RowBlocks& blocks, const QrProblem& problem) {
  const bool with_q = problem.q.present();
  const Reduced<T> short_a(blocks, problem.a.cols);
  const Reduced<T> short_q(blocks, with_q ? problem.a.cols : 0);
  const Operand q_blocks = blocks.blocks(problem.q);

  run<T, Stage>(blocks.launch(), QrProblem{blocks.blocks(problem.a), q_blocks,
                                           blocks.reduced_blocks(short_a.operand())});
  blocks.copy_spare_rows<T, Stage>(problem.a, short_a.operand());
  run<T, Stage>(blocks.single(), QrProblem{short_a.operand(), short_q.operand(), problem.r});
  if (!with_q) return;

  Stage::for_each_chunk(blocks.launch(), [&](Stage& stage) {
    const auto own = load<T>(stage, q_blocks);
    const auto share = load<T>(stage, blocks.reduced_blocks(short_q.operand()));
    stage.write(multiply<T>(stage, {own}, {share}), q_blocks);
  });
  blocks.copy_spare_rows<T, Stage>(short_q.operand(), problem.q);
}

template <class T, class Stage>
void run(const Launch& launch, const QrProblem& problem) {
  const Grid& grid = launch.grid;
  if (const auto blocks = RowBlocks::of(launch, problem.a);
      blocks && problem.r.rows == problem.a.cols) {
    for (Index k = 0; k < grid.count; ++k) {
      qr_by_row_blocks<T, Stage>(
          *blocks, {matrix_of<T>(problem.a, grid, k), matrix_of<T>(problem.q, grid, k),
                    matrix_of<T>(problem.r, grid, k)});
    }
    return;
  }
  Stage::for_each_chunk(launch, [&](Stage& stage) {
    const Outcomes outcomes = start_outcomes(stage);
    const auto [q, r] = decompose_qr(stage, load<T>(stage, problem.a), problem.r.rows,
                                     problem.q.present(), outcomes);
    store_result(stage, q, problem.q, {outcomes});
    store_result(stage, r, problem.r, {outcomes});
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
template <class T, class Stage>
LeastSquaresFactors<T> factor_least_squares(Stage& stage, const Operand& tall) {
  const Outcomes outcomes = start_outcomes(stage);
  const auto a = load<T>(stage, tall);
  const auto exponents = screen(stage, a, {Scaling::centre_pivots});
  const auto [q, r] = decompose_qr(stage, a, a.cols, /*with_q=*/true, outcomes);
  record_zero_pivots(stage, r, outcomes);
  return {{q}, {r, kUpper, exponents, outcomes}};
}

template <class T, class Stage>
void solve_least_squares(Stage& stage, const LeastSquaresFactors<T>& factors,
                         const QrSolveProblem& problem) {
  const TriangularFactor<T>& r = factors.r;
  auto x = load<T>(stage, problem.b);
  const auto b_exponents = screen(stage, x, kRightHandSides);
  if (problem.a.rows >= problem.a.cols) {
    x = multiply<T>(stage, factors.q.adjoint(), {x});
    stage.trsm(Side::left, kUpper, Op::none, r.values, x);
  } else {
    stage.trsm(Side::left, kUpper, Op::adjoint, r.values, x);
    x = multiply<T>(stage, factors.q, {x});
  }
  scale(stage, x, r.exponents - b_exponents);
  store_result(stage, x, problem.x, {r.outcomes});

  const auto ranks = stage.template allocate<std::int32_t>();
  fill(stage, ranks, static_cast<std::int32_t>(r.values.rows));
  store_rank(stage, ranks, problem.rank, r.outcomes, NonFinite::passes);
  store_status(stage, r.outcomes, problem.status, NonFinite::passes);
}

template <class T, class Stage>
void run(const Launch& launch, const QrSolveProblem& problem) {
  const Operand& a = problem.a;
  const bool shared = is_broadcast(a, launch.grid);
  if (const auto blocks = RowBlocks::of(launch, a); blocks && !shared) {
    solve_by_row_blocks<T, Stage>(
        launch, *blocks, problem,
        [](const Launch& one, const QrSolveProblem& shorter) { run<T, Stage>(one, shorter); });
    return;
  }
  factor_and_solve<Stage>(
      launch, shared,
      [&](Stage& stage) {
        return factor_least_squares<T>(stage, a.rows >= a.cols ? a : a.adjoint());
      },
      [&](Stage& stage, const LeastSquaresFactors<T>& factors) {
        solve_least_squares(stage, factors, problem);
      });
}

}  // namespace matstack::detail::staged
