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

}  // namespace matstack::detail
