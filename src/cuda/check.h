// CUDA runtime errors, as exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include "core/execution.h"

namespace matstack::detail::cuda {

/// Throws OutOfMemoryError or Error, saying what was being done.
void check(cudaError_t code, const char* doing);

inline cudaStream_t stream_of(const Execution& execution) {
  return static_cast<cudaStream_t>(execution.context.stream);
}

}  // namespace matstack::detail::cuda
