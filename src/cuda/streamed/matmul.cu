#include "cuda/streamed/matmul.cuh"

#include <algorithm>
#include <limits>

#include "core/visit.h"
#include "cuda/check.h"
#include "cuda/routing.h"
#include "cuda/streamed/launchers.h"
#include "cuda/tuning.h"
#include "kernels/unrolled_size.h"

namespace matstack::detail::cuda {
namespace {

template <class T, int Rows, int Cols>
__global__ void __launch_bounds__(kProductBlockThreads)
    multiply_patches(const __grid_constant__ MatmulProblem problem,
                     const __grid_constant__ Grid grid,
                     const __grid_constant__ ProductPatches patches, std::int64_t first) {
  multiply_patch<T, Rows, Cols>(problem, grid, patches, first);
}

}  // namespace

bool stream_product(const Launch& launch, const MatmulProblem& given, bool merged) {
  const MatmulProblem problem = given.a.rows < given.b.cols ? transposed(given) : given;
  const ProductPatches patches = plan_patches(launch, problem, merged);
  if (patches.lanes == 0) return false;
  const auto kernel = visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    return with_unrolled_size(patches.cols, [&]<int Cols>(Width<Cols>) {
      return &multiply_patches<T, patch_rows(Cols), Cols>;
    });
  });
  // A launch numbers its threads in 32 bits.
  const std::int64_t threads = std::int64_t{patches.lanes} * patches.down * patches.across;
  const std::int64_t most = std::numeric_limits<int>::max() / threads;
  for (std::int64_t first = 0; first < launch.grid.count; first += most) {
    const std::int64_t last = std::min(first + most, launch.grid.count);
    const auto blocks =
        static_cast<unsigned>(((last - first) * threads - 1) / kProductBlockThreads + 1);
    kernel<<<blocks, kProductBlockThreads, 0, stream_of(launch.execution)>>>(problem, launch.grid,
                                                                             patches, first);
    check(cudaGetLastError(), "launching a kernel");
  }
  return true;
}

}  // namespace matstack::detail::cuda
