// What follows from cutting off small singular values: rank, least squares, the pseudo-inverse.
#pragma once

#include "kernels/substitution.h"
#include "kernels/svd.h"
#include "kernels/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
class CutoffTile {
 public:
  MATSTACK_INLINE explicit CutoffTile(Arena& arena) : given_(arena.tile<V>(1, 1)) {}

  template <class Team>
  MATSTACK_INLINE void load(const Team& team, const Cutoff& cutoff) const {
    if (cutoff.per_matrix.present()) team.load(given_, cutoff.per_matrix);
  }

  /// Values that are not above this count as zero.
  [[nodiscard]] MATSTACK_INLINE V threshold(const Cutoff& cutoff, Strip<V> values) const {
    const V relative =
        cutoff.per_matrix.present() ? given_(0, 0) : V(static_cast<ScalarOf<V>>(cutoff.relative));
    return max(V(0), relative * values[0]);
  }

 private:
  Tile<V> given_;
};

template <class V>
MATSTACK_INLINE V count_above(Strip<V> values, V threshold) {
  V count(0);
  for (int i = 0; i < values.size; ++i) count = count + select(values[i] > threshold, V(1), V(0));
  return count;
}

template <class T>
class RankKernel {
 public:
  using Problem = RankProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE RankKernel(const Problem& problem, Arena& arena)
      : svd_(extent(problem.a.rows), extent(problem.a.cols), 0, arena), cutoff_(arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(svd_.input(), problem.a);
    cutoff_.load(team, problem.cutoff);
    team.loaded();
    const V status = svd_.decompose(team).status;
    const Strip<V> s = svd_.values();
    store_rank(team, problem.rank, count_above(s, cutoff_.threshold(problem.cutoff, s)), status);
    if (problem.cond.present()) {
      const V least = s[s.size - 1];
      const V ratio = select(is_zero(least), V(Limits<V>::infinity), s[0] / least);
      team.store_value(problem.cond, select(is_zero(status), ratio, not_a_number<V>()));
    }
    team.store_index(problem.status, status);
  }

 private:
  SvdTiles<T> svd_;
  CutoffTile<V> cutoff_;
};

template <class T>
class SvdSolveKernel {
 public:
  using Problem = SvdSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE SvdSolveKernel(const Problem& problem, Arena& arena)
      : svd_(SvdTiles<T>::thin(problem.a, arena)),
        b_(arena.tile<T>(extent(problem.b.rows), extent(problem.b.cols))),
        projected_(arena.tile<T>(svd_.vh.rows, b_.cols)),
        x_(arena.tile<T>(extent(problem.x.rows), extent(problem.x.cols))),
        cutoff_(arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const bool wide = problem.a.rows < problem.a.cols;
    team.load(svd_.input(), wide ? problem.a.transposed() : problem.a);
    if (problem.b.present()) team.load(b_, problem.b);
    cutoff_.load(team, problem.cutoff);
    team.loaded();
    auto [exponent, status, orientation] = svd_.decompose(team);

    // pinv(a) = left·S⁺·right.
    conjugate(team, svd_.u);
    conjugate(team, svd_.vh);
    const Tile<T> left = wide ? svd_.u : svd_.vh.transposed();
    Tile<T> right = wide ? svd_.vh : svd_.u.transposed();
    if (problem.b.present()) {
      exponent = exponent - centre_range(team, b_);
      multiply(team, projected_, right, b_);
      right = projected_;
    }
    const Strip<V> s = svd_.values();
    const V threshold = cutoff_.threshold(problem.cutoff, s);
    for_each(team, s.size, [&](int i) {
      // Multiplying by zero, rather than storing it, lets a NaN in b through.
      const V factor = select(s[i] > threshold, V(1) / s[i], V(0));
      for (int j = 0; j < right.cols; ++j) right(i, j) = right(i, j) * factor;
    });
    multiply(team, x_, left, right);
    store_solution(team, problem, x_, exponent, status);
    store_rank(team, problem.rank, count_above(s, threshold), status);
  }

 private:
  SvdTiles<T> svd_;
  Tile<T> b_;
  Tile<T> projected_;
  Tile<T> x_;
  CutoffTile<V> cutoff_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
