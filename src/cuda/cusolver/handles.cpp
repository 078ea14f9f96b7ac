#include "cuda/cusolver/handles.h"

#include "cuda/check.h"
#include "cuda/cusolver/library.h"

namespace matstack::detail::cuda::cusolver {

Handles::Handles(const Execution& execution)
    : stream_(stream_of(execution)), set_(execution.device.index()) {}

// Both libraries start in a math mode that keeps full precision, with no TF32.
cublasHandle_t Handles::blas() {
  if (set_->blas == nullptr)
    set_->blas = created<cublasHandle_t>(MATSTACK_ROUTINE(cublasCreate_v2));
  MATSTACK_ROUTINE(cublasSetStream_v2)(set_->blas, stream_);
  return set_->blas;
}

cusolverDnHandle_t Handles::solver() {
  if (set_->solver == nullptr) {
    set_->solver = created<cusolverDnHandle_t>(MATSTACK_ROUTINE(cusolverDnCreate));
  }
  MATSTACK_ROUTINE(cusolverDnSetStream)(set_->solver, stream_);
  return set_->solver;
}

cusolverDnParams_t Handles::solver_options() {
  if (set_->solver_options == nullptr) {
    set_->solver_options = created<cusolverDnParams_t>(MATSTACK_ROUTINE(cusolverDnCreateParams));
  }
  return set_->solver_options;
}

gesvdjInfo_t Handles::gesvdj_options() {
  if (set_->gesvdj_options == nullptr) {
    set_->gesvdj_options = created<gesvdjInfo_t>(MATSTACK_ROUTINE(cusolverDnCreateGesvdjInfo));
  }
  return set_->gesvdj_options;
}

syevjInfo_t Handles::syevj_options() {
  if (set_->syevj_options == nullptr) {
    set_->syevj_options = created<syevjInfo_t>(MATSTACK_ROUTINE(cusolverDnCreateSyevjInfo));
  }
  return set_->syevj_options;
}

}  // namespace matstack::detail::cuda::cusolver
