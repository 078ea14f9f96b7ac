// The LU family's choice of kernel for warps. Its kernels are slow to compile, so they are shared
// out among several files.
#pragma once

#include "cuda/lu/kernels.cuh"
#include "cuda/route.cuh"
#include "kernels/unrolled_lu.h"

namespace matstack::detail::cuda {

/// Each kernel is a template on the element type and on its size class.
template <template <class, int> class InThread, template <class, int> class InWarp, class Problem>
void route_lu(const Launch& launch, const Problem& problem) {
  route(launch, problem, [&]<class T>(std::type_identity<T>) {
    bool taken = false;
    if (problem.a.rows <= kMostUnrolledSize) {
      with_unrolled_size(problem.a.rows, [&]<int N>(Width<N>) {
        taken = launch_teams<T, InThread<T, N>, 1>(launch, problem);
      });
    } else {
      with_row_length(problem.a.rows, [&]<int N>(Width<N>) {
        taken = launch_teams<T, InWarp<T, N>, RowLayout<T, N>::kTeamSize>(launch, problem);
      });
    }
    return taken;
  });
}

/// For the sizes a little above 32×32. False, with nothing launched, for any other.
bool solve_in_long_rows(const Launch& launch, const SolveProblem& problem);

void invert(const Launch& launch, const SolveProblem& problem);

}  // namespace matstack::detail::cuda
