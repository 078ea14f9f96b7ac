#include "cuda/large/handles.h"

#include <mutex>
#include <utility>

#include "cuda/check.h"
#include "cuda/large/library.h"

namespace matstack::detail::cuda::large {

/// Never destroyed: by the time statics are, the driver may be gone.
struct Handles::Set {
  int device;
  Set* next_idle = nullptr;
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  cusolverDnParams_t solver_options = nullptr;
  gesvdjInfo_t jacobi_options = nullptr;
};

class Handles::Pool {
 public:
  static Set* take(int device) {
    const std::lock_guard lock(mutex_);
    for (Set** link = &idle_; *link != nullptr; link = &(*link)->next_idle) {
      if ((*link)->device == device) return std::exchange(*link, (*link)->next_idle);
    }
    return new Set{.device = device};
  }

  static void give_back(Set* set) {
    const std::lock_guard lock(mutex_);
    set->next_idle = std::exchange(idle_, set);
  }

 private:
  static inline std::mutex mutex_;
  static inline Set* idle_ = nullptr;
};

namespace {

/// A failed call must not leave half a handle in the pool.
template <class Handle, class Create>
Handle created(const Create& create) {
  Handle handle = nullptr;
  create(&handle);
  return handle;
}

}  // namespace

Handles::Handles(const Execution& execution)
    : stream_(stream_of(execution)), set_(Pool::take(execution.device.index())) {}

Handles::~Handles() { Pool::give_back(set_); }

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

gesvdjInfo_t Handles::jacobi_options() {
  if (set_->jacobi_options == nullptr) {
    set_->jacobi_options = created<gesvdjInfo_t>(MATSTACK_ROUTINE(cusolverDnCreateGesvdjInfo));
  }
  return set_->jacobi_options;
}

}  // namespace matstack::detail::cuda::large
