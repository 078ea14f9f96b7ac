// cuBLAS and cuSOLVER handles.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "core/execution.h"
#include "cuda/handle_pool.h"

namespace matstack::detail::cuda::cusolver {

/// Leases a set of handles for the execution's device, which must be current. Each is made
/// at first need, and comes set to the execution's stream.
class Handles {
 public:
  explicit Handles(const Execution& execution);

  cublasHandle_t blas();
  cusolverDnHandle_t solver();
  cusolverDnParams_t solver_options();
  gesvdjInfo_t gesvdj_options();
  syevjInfo_t syevj_options();

 private:
  struct Set {
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    cusolverDnParams_t solver_options;
    gesvdjInfo_t gesvdj_options;
    syevjInfo_t syevj_options;
  };

  cudaStream_t stream_;
  Lease<Set> set_;
};

}  // namespace matstack::detail::cuda::cusolver
