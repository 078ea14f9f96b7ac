// cuSPARSE, loaded at first use, so that a program needs it only to multiply on a GPU.
#pragma once

#include <cusparse.h>

#include "core/execution.h"
#include "cuda/handle_pool.h"

namespace matstack::detail::toolkit {

/// Throws if the library or the routine cannot be found.
void* find_cusparse_routine(const char* name);
/// Throws OutOfMemoryError or Error.
void check_cusparse(cusparseStatus_t status, const char* routine);

#define MATSTACK_CUSPARSE_ROUTINE(name) \
  reinterpret_cast<decltype(&name)>(find_cusparse_routine(#name))
#define MATSTACK_CUSPARSE(name, ...) \
  check_cusparse(MATSTACK_CUSPARSE_ROUTINE(name)(__VA_ARGS__), #name)

/// Leases a handle for the execution's device, which must be current. It comes set to the
/// execution's stream.
class CusparseHandle {
 public:
  explicit CusparseHandle(const Execution& execution);

  [[nodiscard]] cusparseHandle_t get() const;

 private:
  struct Set {
    cusparseHandle_t handle;
  };

  cuda::Lease<Set> set_;
  cudaStream_t stream_;
};

}  // namespace matstack::detail::toolkit
