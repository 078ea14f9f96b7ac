// Which problems are small enough for our own kernels, and roughly what they cost.
#pragma once

#include "kernels/problems.h"

namespace matstack::detail {

struct Footprint {
  bool small;
  /// Multiply-adds on elements, for one matrix.
  double work;
};

/// Of a factorisation of `a` that does `passes` times the work of a product, and has `result` as
/// its largest other tile.
constexpr Footprint footprint(const Operand& a, double passes, const Operand& result = {}) {
  // Room for the full U of a 65×7 matrix, or for a block of right-hand sides of a 128×8 one.
  constexpr std::int64_t kMostResultElements = 4 * kSmallSize * (kSmallSize + 2);
  const auto elements = static_cast<double>(a.rows * a.cols);
  const auto other = static_cast<double>(result.rows * result.cols);
  const auto shorter = static_cast<double>(a.rows < a.cols ? a.rows : a.cols);
  return {is_small(a.rows, a.cols) && other <= kMostResultElements,
          (passes * elements + other) * shorter};
}

constexpr Footprint footprint(const MatmulProblem& problem) {
  const Footprint left = footprint(problem.a, 0, problem.product);
  const auto work = static_cast<double>(problem.a.rows * problem.a.cols);
  return {left.small && is_small(problem.b.rows, problem.b.cols),
          work * static_cast<double>(problem.b.cols)};
}
constexpr Footprint footprint(const SolveProblem& p) { return footprint(p.a, 1, p.x); }
constexpr Footprint footprint(const LuFactorProblem& p) { return footprint(p.a, 1); }
constexpr Footprint footprint(const LuSolveProblem& p) { return footprint(p.lu, 0.1, p.x); }
constexpr Footprint footprint(const SvdProblem& p) { return footprint(p.a, 15, p.u); }

constexpr Footprint footprint(const TriangularSolveProblem& p) { return footprint(p.a, 0.1, p.x); }
constexpr Footprint footprint(const CholeskyProblem& p) { return footprint(p.a, 0.5); }
constexpr Footprint footprint(const CholeskySolveProblem& p) { return footprint(p.a, 0.5, p.x); }
constexpr Footprint footprint(const EighProblem& p) { return footprint(p.a, 8); }
constexpr Footprint footprint(const QrProblem& p) { return footprint(p.a, 1, p.q); }
constexpr Footprint footprint(const RankProblem& p) { return footprint(p.a, 5); }
constexpr Footprint footprint(const PolarProblem& p) { return footprint(p.a, 15, p.p); }
constexpr Footprint footprint(const EigProblem& p) { return footprint(p.a, 40); }
constexpr Footprint footprint(const QrSolveProblem& p) {
  return footprint(p.a, 1, p.b.rows > p.x.rows ? p.b : p.x);
}
constexpr Footprint footprint(const SvdSolveProblem& p) {
  return footprint(p.a, 15, p.b.rows > p.x.rows ? p.b : p.x);
}

}  // namespace matstack::detail
