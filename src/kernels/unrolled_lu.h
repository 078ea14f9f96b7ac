// The kernels of the LU family for the smallest sizes.
#pragma once

#include "kernels/lu.h"
#include "kernels/results.h"
#include "kernels/unrolled_size.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

// The teams of these kernels have one member.

template <class T, int N, int Sides>
class UnrolledSystemKernel {
 public:
  using Problem = SolveProblem;

  MATSTACK_INLINE UnrolledSystemKernel(const Problem& problem, Arena& arena)
      : a_(arena.tile<T>(N, N)),
        b_(arena.tile<T>(N, Sides == kDynamic ? extent(problem.b.cols) : Sides)),
        work_(equilibration_work<RealOf<T>>(arena, N)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.load(b_, problem.b);
    team.loaded();
    const auto status = Lu<T, N>{Tile<T, N, N>(a_), {}, work_}.solve(team, problem.pivot, b_);
    team.store(problem.x, b_);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> a_;
  Tile<T> b_;
  Tile<RealOf<T>> work_;
};

template <class T, int N>
using UnrolledSolveKernel = UnrolledSystemKernel<T, N, kDynamic>;
template <class T, int N>
using UnrolledVectorSolveKernel = UnrolledSystemKernel<T, N, 1>;

template <class T, int N>
class UnrolledInverseKernel {
 public:
  using Problem = SolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE UnrolledInverseKernel(const Problem& /*problem*/, Arena& arena)
      : a_(arena.tile<T>(N, N)), work_(equilibration_work<V>(arena, N)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const V status = Lu<T, N>{Tile<T, N, N>(a_), {}, work_}.invert(team, problem.pivot, a_);
    team.store(problem.x, a_);
    team.store_index(problem.status, status);
  }

 private:
  Tile<T> a_;
  Tile<V> work_;
};

template <class T, int N>
using UnrolledFactors = TileFactors<T, N>;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
