// The kernels of the Cholesky family.
#pragma once

#include "kernels/results.h"
#include "kernels/tile_substitution.h"
#include "kernels/traits.h"
#include "matstack/detail/cholesky.h"

namespace matstack::detail {

// The Hermitian problems read the lower triangle, and only the real part of the diagonal. A
// non-finite value there is status -2; a leading minor of order k that is not positive definite, k.

/// `factor` is lower triangular, with zeros above its diagonal.
struct CholeskyProblem {
  Operand a;
  Operand factor;
  Operand status;
};

/// With `factored`, `a` is the lower factor (whose diagonal is taken as real) rather than the
/// matrix, and a zero at k on its diagonal is status k. NaN in `b` passes through.
struct CholeskySolveProblem {
  Operand a;
  Operand b;
  Operand x;
  Operand status;
  bool factored;
};

inline namespace MATSTACK_TARGET {

/// A constant N needs a team of one.
template <class T, int N = kDynamic>
class CholeskyKernel {
 public:
  using Problem = CholeskyProblem;

  MATSTACK_INLINE CholeskyKernel(const Problem& problem, Arena& arena)
      : a_(N == kDynamic ? arena.tile<T>(extent(problem.a.rows), extent(problem.a.rows))
                         : arena.tile<T>(N, N)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.loaded();
    const auto cholesky = Cholesky<T>::factor(team, Tile<T, N, N>(a_));
    cholesky.finish(team);
    team.store(problem.factor, a_);
    team.store_index(problem.status, cholesky.status);
  }

 private:
  Tile<T> a_;
};

template <class T>
struct TileCholesky : TileSubstitution<T> {
  using TileSubstitution<T>::TileSubstitution;

  template <AnyTeam Team>
  MATSTACK_INLINE static Normalised<RealOf<T>> factor(const Team& team, Tile<T> a) {
    return Cholesky<T>::factor(team, a);
  }
};

template <class T, class Method = TileCholesky<T>>
class CholeskySolveKernel {
 public:
  using Problem = CholeskySolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE CholeskySolveKernel(const Problem& problem, Arena& arena)
      : a_(Method::tile(arena, extent(problem.a.rows), extent(problem.a.rows))),
        b_(Method::tile(arena, a_.rows, extent(problem.b.cols))),
        method_(b_.rows, b_.cols, arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(a_, problem.a);
    team.load(b_, problem.b);
    team.loaded();
    const Cholesky<T> cholesky =
        problem.factored ? Cholesky<T>::adopt(team, a_) : Cholesky<T>{method_.factor(team, a_), a_};
    cholesky.solve(method_, team, b_);
    team.store(problem.x, b_);
    team.store_index(problem.status, cholesky.status);
  }

 private:
  Tile<T> a_;
  Tile<T> b_;
  Method method_;
};

template <>
struct Traits<CholeskyProblem> {
  template <class T>
  using Kernel = CholeskyKernel<T>;
  template <class T, int N>
  using Unrolled = CholeskyKernel<T, N>;
  static constexpr Routes kRoutes{.unrolled = true, .per_core = true, .blocks = true};
  static constexpr Footprint footprint(const CholeskyProblem& p) { return footprint_of(p.a, 0.5); }
};

template <>
struct Traits<CholeskySolveProblem> {
  template <class T>
  using Kernel = CholeskySolveKernel<T>;
  static constexpr Routes kRoutes{.per_core = true, .blocks = true};
  static constexpr Footprint footprint(const CholeskySolveProblem& p) {
    return footprint_of(p.a, 0.5, p.x);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
