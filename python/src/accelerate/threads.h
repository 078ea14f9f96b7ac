// How many threads a taken call may use.
#pragma once

#include <algorithm>
#include <atomic>

#include "matstack/config.h"

namespace matstack::python::accelerate {

/// Gives PyTorch's thread count. It is null until PyTorch's kernels have been replaced.
inline constinit std::atomic<int (*)()> torch_threads{nullptr};
/// In a DataLoader's worker, the count that PyTorch was given is meant for the whole process.
inline constinit std::atomic<bool> may_be_loader_worker{false};

inline int threads_for_tensors() {
  const auto count = torch_threads.load();
  return count == nullptr ? get_num_threads() : std::min(count(), get_num_threads());
}

inline int threads_for_ndarrays() {
  return may_be_loader_worker ? threads_for_tensors() : get_num_threads();
}

}  // namespace matstack::python::accelerate
