#include "cuda/route.cuh"
#include "kernels/matrix_functions.h"

namespace matstack::detail::cuda {

// A thread that holds a whole matrix spends as long on its memory as on decomposing it, so it keeps
// the vectors for the function.
void run(const Launch& launch, const HermitianFunctionProblem& problem) {
  const bool launched = visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    constexpr int kMost = largest_unrolled<T>(Traits<EighProblem>::kRoutes.rotated_sides);
    return is_unrolled(problem.decomposition(), kMost) &&
           with_unrolled_size<kLeastUnrolledSize, kMost>(problem.a.rows, [&]<int N>(Width<N>) {
             return launch_teams<T, UnrolledHermitianFunctionKernel<T, N>, 1>(launch, problem);
           });
  });
  if (launched) return;
  run(launch, problem.decomposition());
  run(launch, problem.mapping());
}

}  // namespace matstack::detail::cuda
