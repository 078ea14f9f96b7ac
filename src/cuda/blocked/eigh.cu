#include "kernels/eigh.h"

#include "cuda/blocked/householder.cuh"
#include "cuda/blocked/launchers.h"
#include "cuda/blocked/rotation_log.cuh"
#include "cuda/blocked/tridiagonalise.cuh"
#include "cuda/cyclic/tridiagonal.cuh"
#include "kernels/arena.h"

namespace matstack::detail::cuda {
namespace {

/// The first of rotation_log.cuh's launches for eigh: LAPACK's hetrd, and ungtr for the vectors.
template <class T>
class EighReducer {
 public:
  using Problem = Reduction<EighProblem, RealOf<T>>;

  MATSTACK_INLINE EighReducer(const Problem& problem, Arena& arena)
      : a_(aligned_tile<T>(arena, problem.log.order, problem.log.order)),
        tridiagonal_(a_.rows, arena),
        reflectors_(problem.log.sides * a_.rows, problem.log.sides * a_.rows, arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    team.load(a_, problem.given.a, [](int i, int j) { return j <= i; });
    team.loaded();
    for_each(team, a_, [&](int i, int j) {
      if (j >= i) a_(i, j) = j == i ? T(real(a_(i, i))) : conj(a_(j, i));
    });
    const auto [exponent, status] = normalise(team, a_);
    tridiagonal_.reduce(team, a_);
    problem.log.save(team, team.matrix() - problem.first, tridiagonal_.diagonal, tridiagonal_.off,
                     {exponent, status, false});
    if (problem.log.sides == 0) return;
    reflectors_.expand(team, a_, a_, tridiagonal_.taus.head(a_.rows - 1), 1);
    team.store(problem.given.vectors, a_);
  }

 private:
  Tile<T> a_;
  Tridiagonaliser<T> tridiagonal_;
  BlockedReflectors<T, kPanelWidth> reflectors_;
};

}  // namespace

template <>
bool run_blocked(const Launch& launch, const EighProblem& problem) {
  if (problem.b.present()) {
    return run_in_blocks<EighKernel, Overflow::never>(
        launch, problem, plan_blocks(Family::generalised_eigh, launch, problem.a));
  }
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return launch_logged<T, CyclicEighReducer<T>, EighReducer<T>, Tridiagonal<RealOf<T>>>(
        launch, problem, plan_blocks(Family::eigh, launch, problem.a),
        {problem.values, {problem.vectors, {}}, problem.status});
  });
}

}  // namespace matstack::detail::cuda
