#include "kernels/svd.h"

#include "cuda/blocked/launchers.h"
#include "cuda/blocked/rotation_log.cuh"
#include "cuda/cyclic/bidiagonal.cuh"
#include "kernels/arena.h"

namespace matstack::detail::cuda {
namespace {

/// The first of rotation_log.cuh's launches for the SVD: LAPACK's gebd2, and ungbr for the vectors.
template <class T>
class SvdReducer {
 public:
  using Problem = Reduction<SvdProblem, RealOf<T>>;

  MATSTACK_INLINE SvdReducer(const Problem& problem, Arena& arena)
      : svd_(lay_out_svd<T>(extent(problem.given.a.rows), problem.log.order,
                            extent(problem.given.u.cols), arena)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    team.load(svd_.input(), problem.given.a);
    team.loaded();
    const auto [exponent, status] = svd_.reduce(team);
    problem.log.save(team, team.matrix() - problem.first, svd_.bidiagonal().diagonal,
                     svd_.bidiagonal().above, {exponent, status, false});
    if (problem.log.sides == 0) return;
    team.store(problem.given.u, svd_.u);
    team.store(problem.given.vh, svd_.vh);
  }

 private:
  Svd<T> svd_;
};

}  // namespace

template <>
bool run_blocked(const Launch& launch, const SvdProblem& problem) {
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return launch_logged<T, CyclicSvdReducer<T>, SvdReducer<T>, Bidiagonal<RealOf<T>>>(
        launch, problem, plan_blocks(Family::svd, launch, problem.a, problem.u),
        {problem.s, {problem.u, problem.vh.transposed()}, problem.status});
  });
}

}  // namespace matstack::detail::cuda
