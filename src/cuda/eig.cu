#include "cuda/driver.cuh"
#include "kernels/eig.h"

namespace matstack::detail::cuda {

template <>
void run(const Launch& launch, const EigProblem& problem) {
  route(launch, problem, [&]<class T>(std::type_identity<T>) {
    // The tiles are complex even for a real matrix.
    launch_teams<Complex<RealOf<T>>, EigKernel<T>>(launch, problem);
  });
}

}  // namespace matstack::detail::cuda
