// CUB's routines are called twice: to ask for their scratch, and then to work.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/execution.h"
#include "cuda/check.h"

namespace matstack::detail::toolkit {

/// `routine(void* scratch, std::size_t& bytes, cudaStream_t)` returns CUB's code.
template <class Routine>
void call_cub(const Execution& execution, const char* doing, const Routine& routine) {
  std::size_t bytes = 0;
  cuda::check(routine(nullptr, bytes, cuda::stream_of(execution)), doing);
  // CUB would take null scratch for another query of its size.
  const Buffer scratch(std::max<std::size_t>(bytes, 1), execution);
  cuda::check(routine(scratch.data(), bytes, cuda::stream_of(execution)), doing);
}

}  // namespace matstack::detail::toolkit
