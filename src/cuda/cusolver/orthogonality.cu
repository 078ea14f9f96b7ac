// Mends the vectors of cuSOLVER's Jacobi methods, and fails those that are past mending.
#include <limits>

#include "core/visit.h"
#include "cuda/access.cuh"
#include "cuda/check.h"
#include "cuda/cusolver/handles.h"
#include "cuda/cusolver/routines.h"
#include "cuda/cusolver/solver_call.h"
#include "matstack/detail/team.h"

namespace matstack::detail::cuda::cusolver {
namespace {

/// Of the Gram matrix's 1-norm, in n·eps. One step leaves the square of the drift, which for a few
/// times this would break the bound of 30 in single precision.
constexpr int kMostDrift = 100;

/// A warp takes a column.
template <class T>
__global__ void fail_unless_identity(const T* gram, Index n, RealOf<T> bound, std::int32_t* info) {
  RealOf<T> drift = 0;
  for (Index i = threadIdx.x; i < n; i += kWarpSize) {
    drift += abs_max(gram[blockIdx.x * n + i] - constant<T>(i == blockIdx.x ? 1 : 0));
  }
  if (!(team_sum(WholeWarp{}, drift) <= bound)) *info = 1;
}

}  // namespace

// One Newton-Schulz step towards the nearest orthonormal columns: q becomes q·(3 - qᴴq) / 2.
void Routines::reorthogonalise(Handles& handles, void* q, Index rows, Index cols, Index ld,
                               std::int32_t* info) {
  const auto multiply = MATSTACK_TYPED_ROUTINE(cublasZgemm_v2, dtype());
  const std::size_t column_bytes = cols * size_of(dtype());
  const AlignedBuffer copy(ld * column_bytes, execution());
  const AlignedBuffer gram(cols * column_bytes, execution());
  check(cudaMemcpyAsync(copy.data(), q, ld * column_bytes, cudaMemcpyDeviceToDevice,
                        stream_of(execution())),
        "copying a matrix");
  multiply(handles.blas(), adjoint_in(dtype()), CUBLAS_OP_N, cols, cols, rows,
           vendor_route::scalar<1>(dtype()), q, ld, q, ld, vendor_route::scalar<0>(dtype()),
           gram.data(), cols);
  visit_floating(dtype(), [&]<class T>(std::type_identity<T>) {
    const auto bound = kMostDrift * rows * std::numeric_limits<RealOf<T>>::epsilon();
    fail_unless_identity<<<static_cast<unsigned>(cols), kWarpSize, 0, stream_of(execution())>>>(
        static_cast<const T*>(gram.data()), cols, bound, info);
  });
  check(cudaGetLastError(), "launching the check of orthogonality");
  multiply(handles.blas(), CUBLAS_OP_N, CUBLAS_OP_N, rows, cols, cols,
           vendor_route::scalar<-1, 2>(dtype()), copy.data(), ld, gram.data(), cols,
           vendor_route::scalar<3, 2>(dtype()), q, ld);
}

}  // namespace matstack::detail::cuda::cusolver
