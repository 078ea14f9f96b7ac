// The LU family's choice of kernel by size. Its three files compile side by side.
#pragma once

#include "cuda/block_lu.cuh"
#include "cuda/register_lu.cuh"
#include "cuda/route.cuh"
#include "kernels/unrolled_lu.h"

namespace matstack::detail::cuda {

/// Each kernel is a template on the element type and on its size class. `beyond` launches blocks
/// for matrices too large for registers, or returns false.
template <template <class, int> class InThread, template <class, int> class InWarp,
          template <class, int> class InBlock, class Problem, class Beyond = decltype(kNoBlocks)>
void route_lu(const Launch& launch, const Problem& problem, const Beyond& beyond = kNoBlocks) {
  const std::int64_t n = problem.a.rows;
  const auto in_warps = [&]<class T>(std::type_identity<T>) {
    if (n <= kMostUnrolledSize) {
      return with_unrolled_size(
          n, [&]<int N>(Width<N>) { launch_teams<T, InThread<T, N>, 1>(launch, problem); });
    }
    with_row_length(n, [&]<int N>(Width<N>) {
      launch_teams<T, InWarp<T, N>, RowLayout<T, N>::kTeamSize>(launch, problem);
    });
  };
  const auto in_blocks = [&]<class T>(std::type_identity<T> type) {
    const auto with_rows = [&]<int Rows>(Width<Rows>) {
      const std::int64_t threads = ((n - 1) / kBandWidth<T> + 1) * kWarpSize;
      return n <= Rows * kWarpSize &&
             launch_blocks<InBlock<T, Rows>, Overflow::never, BandedLu<T, Rows>::kMostThreads>(
                 launch, problem, threads);
    };
    // A 128×128 matrix of the widest type would take every register of a multiprocessor.
    return with_rows(Width<2>{}) || with_rows(Width < sizeof(T) == 16 ? 3 : 4 > {}) || beyond(type);
  };
  route(launch, problem, in_warps, in_blocks);
}

void invert(const Launch& launch, const SolveProblem& problem);

}  // namespace matstack::detail::cuda
