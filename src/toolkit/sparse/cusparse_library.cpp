#include "toolkit/sparse/cusparse_library.h"

#include <dlfcn.h>

#include <mutex>
#include <string>
#include <utility>

#include "cuda/check.h"
#include "matstack/error.h"

namespace matstack::detail::toolkit {
namespace {

void* open_cusparse() {
  const std::string soname = "libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR);
  void* library = dlopen(soname.c_str(), RTLD_LAZY);
  if (library == nullptr)
    library = dlopen((MATSTACK_CUDA_LIBRARY_DIR "/" + soname).c_str(), RTLD_LAZY);
  if (library != nullptr) return library;
  const char* const reason = dlerror();
  throw Error("sparse products on the GPU need " + soname + ", which could not be loaded (" +
              (reason != nullptr ? reason : "no reason given") +
              "). Install the CUDA toolkit's libraries, and add their folder to LD_LIBRARY_PATH.");
}

}  // namespace

void* find_cusparse_routine(const char* name) {
  static void* const library = open_cusparse();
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

/// Never destroyed: by the time statics are, the driver may be gone.
struct CusparseHandle::Pooled {
  int device;
  cusparseHandle_t handle;
  Pooled* next_idle = nullptr;

  static inline std::mutex mutex;
  static inline Pooled* idle = nullptr;

  static Pooled* take(int device) {
    const std::lock_guard lock(mutex);
    for (Pooled** link = &idle; *link != nullptr; link = &(*link)->next_idle) {
      if ((*link)->device == device) return std::exchange(*link, (*link)->next_idle);
    }
    cusparseHandle_t handle = nullptr;
    MATSTACK_CUSPARSE(cusparseCreate, &handle);
    return new Pooled{device, handle};
  }
};

CusparseHandle::CusparseHandle(const Execution& execution)
    : pooled_(Pooled::take(execution.device.index())), stream_(cuda::stream_of(execution)) {}

CusparseHandle::~CusparseHandle() {
  const std::lock_guard lock(Pooled::mutex);
  pooled_->next_idle = std::exchange(Pooled::idle, pooled_);
}

cusparseHandle_t CusparseHandle::get() const {
  MATSTACK_CUSPARSE(cusparseSetStream, pooled_->handle, stream_);
  return pooled_->handle;
}

}  // namespace matstack::detail::toolkit
