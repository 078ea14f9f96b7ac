#include "cuda/blocked/householder.cuh"
#include "cuda/blocked/launchers.h"
#include "cuda/blocked/panel_driver.cuh"
#include "kernels/arena.h"
#include "kernels/qr.h"

namespace matstack::detail::cuda {
namespace {

template <class T, int W>
class BlockedQrKernel {
 public:
  using Problem = QrProblem;

  MATSTACK_INLINE BlockedQrKernel(const Problem& problem, Arena& arena)
      : both_(aligned_tile<T>(
            arena, extent(problem.a.rows),
            extent(problem.r.rows > problem.a.cols ? problem.r.rows : problem.a.cols))),
        reflectors_(both_.rows, both_.cols, arena),
        taus_(arena.vector<T>(
            extent(problem.a.rows < problem.a.cols ? problem.a.rows : problem.a.cols))) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, extent(problem.a.cols));
    const Tile<T> r = a.head(extent(problem.r.rows), a.cols);
    team.load(a, problem.a);
    team.loaded();
    const RealOf<T> exponent = equilibrate(team, a);
    reflectors_.factor(team, a, taus_);
    rescale_upper(team, r, -exponent);
    team.store_each(problem.r, r, [&](int i, int j) { return i <= j ? r(i, j) : constant<T>(0); });
    if (!problem.q.present()) return;
    const Tile<T> q = both_.head(both_.rows, r.rows);
    reflectors_.expand(team, q, q, taus_, 0);
    team.store(problem.q, q);
  }

 private:
  /// Holds a, and then q.
  Tile<T> both_;
  BlockedReflectors<T, W> reflectors_;
  VectorView<T> taus_;
};

}  // namespace

template <>
bool run_blocked(const Launch& launch, const QrProblem& problem) {
  return run_in_panels<BlockedQrKernel>(launch, problem,
                                        plan_blocks(Family::qr, launch, problem.a, problem.q));
}

}  // namespace matstack::detail::cuda
