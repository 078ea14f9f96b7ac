// The sizes that shape a launch, measured on an H100.
#pragma once

#include <cstdlib>

namespace matstack::detail::cuda {

/// Shared memory for one warp's matrices. Smaller teams waste fewer threads on serial steps, but
/// take more of it, which leaves fewer warps to hide latency.
inline int warp_budget() {
  const char* const value = std::getenv("MATSTACK_TUNE");
  return value != nullptr ? std::atoi(value) : 20 << 10;
}

/// Small blocks pack a multiprocessor's shared memory tightly, and free it as soon as they finish.
inline constexpr int kBlockBudgetBytes = 16 << 10;
inline constexpr int kMostWarpsPerBlock = 4;
/// Caps a thread at 128 registers, except where a row of 32 elements already takes that many.
template <class T>
inline constexpr int kLeastResidentBlocks = sizeof(T) == 16 ? 2 : 4;

/// What a block may have on any card without asking.
inline constexpr int kDefaultSharedBytes = 48 << 10;

}  // namespace matstack::detail::cuda
