// The sizes that shape a launch, measured on an H100.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/problems.h"

namespace matstack::detail::cuda {

/// Shared memory for one warp's matrices. Smaller teams waste fewer threads on serial steps, but
/// take more of it, which leaves fewer warps to hide latency.
constexpr int warp_budget(bool prefers_small_teams) {
  return prefers_small_teams ? 20 << 10 : 10 << 10;
}
/// With too few matrices for this many warps on each multiprocessor, teams grow. The smallest do
/// not, since their launch takes longer than their work.
inline constexpr int kLeastBusyWarps = 2;
inline constexpr int kLeastGrowingTeam = 3;

/// Small blocks pack a multiprocessor's shared memory tightly, and free it as soon as they finish.
inline constexpr int kBlockBudgetBytes = 16 << 10;
inline constexpr int kMostWarpsPerBlock = 4;
/// Caps a thread at 128 registers, except where its rows of the matrix take nearly that many.
template <class T, class Kernel>
constexpr int least_resident_blocks() {
  if constexpr (requires { Kernel::kHeldRegisters; }) {
    if (Kernel::kHeldRegisters > 128) return 2;
    if (Kernel::kHeldRegisters >= 96 && sizeof(T) < 16) return 3;
  }
  return sizeof(T) == 16 ? 2 : 4;
}
/// For the LU kernels that keep whole rows in a warp's registers.
constexpr int longest_register_row(std::size_t element_bytes) {
  return element_bytes == 4 ? 64 : element_bytes == 8 ? 48 : 32;
}

/// Threads that fit a multiprocessor's registers, and the most in one block.
template <class T>
inline constexpr int kResidentThreads = sizeof(T) == 4 ? 768 : 512;
template <class T>
inline constexpr int kMostBlockThreads = sizeof(T) == 4 ? 384 : 512;
/// The rows of one thread share each pivot search, while registers last.
constexpr int panel_rows_per_thread(std::size_t row_bytes) { return row_bytes > 128 ? 1 : 2; }
inline constexpr int kMostBlocks = 1 << 20;
/// Set aside in each block for BlockTeam's mailboxes, the driver and the alignment of tiles.
inline constexpr int kStaticSharedBytes = 1536;
inline constexpr int kMostOverflowBytes = 640 << 20;
inline constexpr std::size_t kMostLogBytes = std::size_t{736} << 20;
inline constexpr int kLeastLoggingTeam = 4;

/// Entries for the rotations of one side of a matrix, a little more than a random one needs.
constexpr int log_capacity(int order, std::size_t real_bytes) {
  return order * (order + 8) * (real_bytes == 4 ? 9 : 10) / 8 + 2;
}

}  // namespace matstack::detail::cuda
