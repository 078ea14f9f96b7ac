// CUDA runtime errors, as exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "core/execution.h"

namespace matstack::detail::cuda {

/// Throws OutOfMemoryError or Error, saying what was being done.
void check(cudaError_t code, const char* doing);

/// For an error about an absent device: how many there are, CUDA's reason if none, and what to do.
std::string describe_devices();

inline cudaStream_t stream_of(const Execution& execution) {
  return static_cast<cudaStream_t>(execution.context.stream);
}

}  // namespace matstack::detail::cuda
