// Calls to cuSOLVER with their workspace. In its 64-bit interface, a routine and the query for its
// workspace take the same leading arguments.
#pragma once

#include <cstddef>
#include <tuple>
#include <vector>

#include "cuda/cusolver/library.h"
#include "cuda/cusolver/workspace.h"
#include "cuda/cusolver/workspace_overflow.h"

namespace matstack::detail::cuda::cusolver {

inline cudaDataType data_type_of(DType dtype) {
  if (is_complex(dtype)) return dtype == DType::complex64 ? CUDA_C_32F : CUDA_C_64F;
  return dtype == DType::float32 ? CUDA_R_32F : CUDA_R_64F;
}

inline cusolverEigMode_t eig_mode(bool vectors) {
  return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

inline cublasOperation_t adjoint_in(DType dtype) {
  return is_complex(dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

inline std::size_t bytes_in_one(const vendor_route::AnyMatrices& a) {
  return static_cast<std::size_t>(a.ld * a.cols * a.element_bytes);
}

/// For the 32-bit interface, which counts workspace in elements.
inline AlignedBuffer workspace_like(const vendor_route::AnyMatrices& a, int length,
                                    const Execution& execution) {
  if (length < 0) throw ArgumentError("the matrices are too large for cuSOLVER's 32-bit integers");
  return zeroed_workspace(static_cast<std::size_t>(length * a.element_bytes), execution);
}

struct WorkspaceSize {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
};

/// In elements. A negative length that was taken for a size comes back negative.
inline vendor_route::Index length_of(WorkspaceSize size, const vendor_route::AnyMatrices& a) {
  return static_cast<vendor_route::Index>(size.device_bytes) / a.element_bytes;
}

/// `last` follows the sizes: it is a batched routine's count.
template <class Query, class Leading, class... Last>
WorkspaceSize ask_size(const Query& query, const Leading& leading, Last... last) {
  WorkspaceSize size;
  std::apply([&](auto... args) { query(args..., &size.device_bytes, &size.host_bytes, last...); },
             leading);
  return size;
}

/// `last` follows the workspace: it is `info`, and then a batched routine's count.
template <class Invoke, class Leading, class... Last>
void call_with(WorkspaceSize size, const Execution& execution, const Invoke& routine,
               const Leading& leading, Last... last) {
  const AlignedBuffer device = zeroed_workspace(size.device_bytes, execution);
  std::vector<std::byte> host(size.host_bytes);
  std::apply(
      [&](auto... args) {
        routine(args..., device.data(), size.device_bytes, host.data(), size.host_bytes, last...);
      },
      leading);
}

}  // namespace matstack::detail::cuda::cusolver

/// Calls a routine for one matrix. `leading` is a tuple of the arguments before the workspace.
#define MATSTACK_CALL_SOLVER(name, execution, leading, info)                   \
  call_with(ask_size(MATSTACK_ROUTINE(name##_bufferSize), leading), execution, \
            MATSTACK_ROUTINE(name), leading, info)
