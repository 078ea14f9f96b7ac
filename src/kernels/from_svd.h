// Operations that follow from one SVD. Their steps are written once, and run on tiles here, and on
// the CPU's per-core matrices in cpu/per_core/from_svd.h.
#pragma once

#include "kernels/svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Room for a result, of the same kind as a factor of the SVD.
template <class T>
MATSTACK_INLINE Tile<T> lay_out_like(Tile<T> /*factor*/, int rows, int cols, Arena& arena) {
  return arena.tile<T>(rows, cols);
}

/// `Steps<T, Factors>` works with the `u`, `vh`, values() and decompose_scaled() of its Factors,
/// which behave as Svd's do. It has:
///
///   kWithVectors                whether it needs the thin u and vh
///   input(problem)              the problem's `a`, transposed if it is wide
///   Steps(problem, svd, arena)  keeps the Factors as svd(), and lays out what else it needs
///   load(team, problem)         loads any other operand
///   finish(team, problem)       decomposes, and stores the results
template <class T, template <class, class> class Steps>
class FromSvdKernel {
 public:
  template <class Factors>
  using StepsOver = Steps<T, Factors>;
  using Problem = typename StepsOver<Svd<T>>::Problem;

  MATSTACK_INLINE FromSvdKernel(const Problem& problem, Arena& arena)
      : steps_(problem, lay_out(problem.a, arena), arena) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(steps_.svd().input(), OnTiles::input(problem));
    steps_.load(team, problem);
    team.loaded();
    steps_.finish(team, problem);
  }

 private:
  using OnTiles = StepsOver<Svd<T>>;

  // Taking the extents from input() would cost a GPU thread about 20 more registers.
  MATSTACK_INLINE static Svd<T> lay_out(const Operand& a, Arena& arena) {
    const int rows = max(extent(a.rows), extent(a.cols));
    const int cols = min(extent(a.rows), extent(a.cols));
    return lay_out_svd<T>(rows, cols, OnTiles::kWithVectors ? cols : 0, arena);
  }

  OnTiles steps_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
