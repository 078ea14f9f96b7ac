// cuSPARSE, loaded at first use, so that a program needs it only to multiply on a GPU.
#pragma once

#include <cusparse.h>

#include "core/execution.h"

namespace matstack::detail::toolkit {

/// Throws if the library or the routine cannot be found.
void* find_cusparse_routine(const char* name);
/// Throws OutOfMemoryError or Error.
void check_cusparse(cusparseStatus_t status, const char* routine);

#define MATSTACK_CUSPARSE_ROUTINE(name) \
  reinterpret_cast<decltype(&name)>(find_cusparse_routine(#name))
#define MATSTACK_CUSPARSE(name, ...) \
  check_cusparse(MATSTACK_CUSPARSE_ROUTINE(name)(__VA_ARGS__), #name)

/// The sole use of a handle for the execution's device, which must be current. It comes set to the
/// execution's stream. Handles are slow to make and unsafe to share, so they are pooled.
class CusparseHandle {
 public:
  explicit CusparseHandle(const Execution& execution);
  CusparseHandle(const CusparseHandle&) = delete;
  CusparseHandle& operator=(const CusparseHandle&) = delete;
  ~CusparseHandle();

  [[nodiscard]] cusparseHandle_t get() const;

 private:
  struct Pooled;

  Pooled* pooled_;
  cudaStream_t stream_;
};

}  // namespace matstack::detail::toolkit
