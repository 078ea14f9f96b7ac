#include "toolkit/sparse/cusparse_library.h"

#include <dlfcn.h>

#include <string>

#include "cuda/check.h"
#include "cuda/cusolver/library.h"
#include "matstack/error.h"

namespace matstack::detail::toolkit {

void* find_cusparse_routine(const char* name) {
  static void* const library =
      cuda::cusolver::open_library("cusparse", CUSPARSE_VER_MAJOR, "sparse products");
  void* const routine = dlsym(library, name);
  if (routine == nullptr) throw Error(std::string("the installed cuSPARSE has no routine ") + name);
  return routine;
}

void check_cusparse(cusparseStatus_t status, const char* routine) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  if (status == CUSPARSE_STATUS_ALLOC_FAILED) {
    throw OutOfMemoryError(std::string("out of memory on the GPU, in ") + routine);
  }
  throw Error(routine + std::string(" failed: ") +
              MATSTACK_CUSPARSE_ROUTINE(cusparseGetErrorString)(status));
}

CusparseHandle::CusparseHandle(const Execution& execution)
    : set_(execution.device.index()), stream_(cuda::stream_of(execution)) {}

cusparseHandle_t CusparseHandle::get() const {
  if (set_->handle == nullptr) {
    set_->handle = cuda::created<cusparseHandle_t>(
        [](cusparseHandle_t* handle) { MATSTACK_CUSPARSE(cusparseCreate, handle); });
  }
  MATSTACK_CUSPARSE(cusparseSetStream, set_->handle, stream_);
  return set_->handle;
}

}  // namespace matstack::detail::toolkit
