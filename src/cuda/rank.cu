#include "kernels/rank.h"

#include "cuda/cyclic/launchers.h"
#include "cuda/route.cuh"

namespace matstack::detail::cuda {
namespace {

template <class Problem>
void route_with_cutoff(const Launch& launch, const Problem& problem) {
  if (problem.cutoff.per_matrix.present() && decomposes_once(launch, problem.a)) {
    run_on_vendor(launch, problem);
  } else {
    route_tile_kernel(launch, problem);
  }
}

}  // namespace

template <>
void run(const Launch& launch, const RankProblem& problem) {
  route_with_cutoff(launch, problem);
}

template <>
void run(const Launch& launch, const SvdSolveProblem& problem) {
  if (!try_cyclic(launch, problem)) route_with_cutoff(launch, problem);
}

}  // namespace matstack::detail::cuda
