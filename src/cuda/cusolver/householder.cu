// The unblocked QR of LAPACK's geqr2 and ung2r. The matrices stay in global memory, where the
// caches serve them. A warp works on one column at a time, with its lanes on adjacent rows.
#include "core/visit.h"
#include "cuda/access.cuh"
#include "cuda/check.h"
#include "cuda/cusolver/householder.h"
#include "cuda/tuning.h"
#include "matstack/detail/householder.h"

namespace matstack::detail::cuda::cusolver {
namespace {

using vendor_route::AnyMatrices;
using vendor_route::Index;

__device__ int lane_index() { return static_cast<int>(threadIdx.x) % kWarpSize; }
__device__ int warp_index() { return static_cast<int>(threadIdx.x) / kWarpSize; }
__device__ int warp_count() { return static_cast<int>(blockDim.x) / kWarpSize; }

template <class T>
__device__ T* element(const AnyMatrices& matrices, Index i, Index j = 0) {
  return static_cast<T*>(matrices.at(blockIdx.x, i, j));
}

/// Applies I - tau·v·vᴴ, with v in column j, to the columns after it, as larf does. The shared
/// reflect() gives each thread a column, which in this layout would not coalesce.
template <class T>
__device__ void reflect_later_columns(const AnyMatrices& a, Index j, T tau) {
  const T* const stored = element<T>(a, j, j);
  const auto v = [&](Index i) { return i == 0 ? constant<T>(1) : stored[i]; };
  const Index length = a.rows - j;
  for (Index column = j + 1 + warp_index(); column < a.cols; column += warp_count()) {
    T* const x = element<T>(a, j, column);
    T dot = constant<T>(0);
    for (Index i = lane_index(); i < length; i += kWarpSize) {
      dot = add_product(dot, conj(v(i)), x[i]);
    }
    const T weight = tau * team_sum(WholeWarp{}, dot);
    for (Index i = lane_index(); i < length; i += kWarpSize) {
      x[i] = sub_product(x[i], weight, v(i));
    }
  }
}

template <class T>
__global__ void __launch_bounds__(kMostHouseholderWarps* kWarpSize)
    factor(AnyMatrices a, AnyMatrices tau) {
  for (int j = 0; j < tau.rows; ++j) {
    if (warp_index() == 0) {
      const VectorView<T> column{element<T>(a, j, j), static_cast<int>(a.rows - j), 1};
      const Reflection<T> reflection = make_reflector(WholeWarp{}, column);
      if (lane_index() == 0) {
        column[0] = T(reflection.beta);
        *element<T>(tau, j) = reflection.tau;
      }
    }
    __syncthreads();
    reflect_later_columns(a, j, conj(*element<T>(tau, j)));
    __syncthreads();
  }
}

/// Backwards, so that each reflector is used up before its column becomes Q's. Columns past the
/// last reflector start as the identity's.
template <class T>
__global__ void __launch_bounds__(kMostHouseholderWarps* kWarpSize)
    form_q(AnyMatrices q, AnyMatrices tau) {
  for (Index j = q.cols - 1; j >= 0; --j) {
    const bool has_reflector = j < tau.rows;
    const T own_tau = has_reflector ? *element<T>(tau, j) : constant<T>(0);
    if (has_reflector) reflect_later_columns(q, j, own_tau);
    __syncthreads();
    T* const x = element<T>(q, 0, j);
    for (Index i = threadIdx.x; i < q.rows; i += blockDim.x) {
      if (i == j) {
        x[i] = constant<T>(1) - own_tau;
      } else {
        x[i] = i > j && has_reflector ? -(own_tau * x[i]) : constant<T>(0);
      }
    }
    __syncthreads();
  }
}

void launch_per_matrix(void (*kernel)(AnyMatrices, AnyMatrices), const vendor_route::Chunk& chunk,
                       const AnyMatrices& a, const AnyMatrices& tau) {
  const auto warps =
      static_cast<unsigned>(a.cols < kMostHouseholderWarps ? a.cols : kMostHouseholderWarps);
  kernel<<<static_cast<unsigned>(chunk.count()), warps * kWarpSize, 0,
           stream_of(chunk.launch().execution)>>>(a, tau);
  check(cudaGetLastError(), "launching a QR kernel");
}

}  // namespace

void geqrf_by_blocks(const vendor_route::Chunk& chunk, const AnyMatrices& a,
                     const AnyMatrices& tau) {
  visit_floating(chunk.launch().dtype, [&](auto type) {
    launch_per_matrix(factor<typename decltype(type)::type>, chunk, a, tau);
  });
}

void orgqr_by_blocks(const vendor_route::Chunk& chunk, const AnyMatrices& q,
                     const AnyMatrices& tau) {
  visit_floating(chunk.launch().dtype, [&](auto type) {
    launch_per_matrix(form_q<typename decltype(type)::type>, chunk, q, tau);
  });
}

}  // namespace matstack::detail::cuda::cusolver
