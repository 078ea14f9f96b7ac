// The sizes that shape a launch, measured on an H100.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/problems.h"

namespace matstack::detail::cuda {

/// Shared memory for one warp's matrices. Smaller teams waste fewer threads on serial steps, but
/// take more of it, which leaves fewer warps to hide latency.
int warp_budget(bool prefers_small_teams);

/// These have long serial steps, or register tiles that a larger team would leave half empty.
template <class Problem>
inline constexpr bool kPrefersSmallTeams =
    std::is_same_v<Problem, MatmulProblem> || std::is_same_v<Problem, SvdProblem> ||
    std::is_same_v<Problem, RankProblem> || std::is_same_v<Problem, PolarProblem> ||
    std::is_same_v<Problem, EighProblem> || std::is_same_v<Problem, EigProblem> ||
    std::is_same_v<Problem, QrProblem>;

/// Small blocks pack a multiprocessor's shared memory tightly, and free it as soon as they finish.
inline constexpr int kBlockBudgetBytes = 16 << 10;
inline constexpr int kMostWarpsPerBlock = 4;
/// Caps a thread at 128 registers, except where a row of 32 elements already takes that many.
template <class T>
inline constexpr int kLeastResidentBlocks = sizeof(T) == 16 ? 2 : 4;

inline constexpr int kMostBlockThreads = 512;
/// Alone on a multiprocessor, a matrix worked on in shared memory loses to the vendor's routines.
inline constexpr int kLeastResidentMatrices = 2;
inline constexpr int kMostBlocks = 1 << 20;
/// Set aside for BlockTeam's mailboxes, and for the alignment of tiles.
inline constexpr int kStaticSharedBytes = 1 << 10;
/// For tiles that overflow into device memory: blocks to a multiprocessor, and their total.
inline constexpr int kMostOverflowingBlocks = 4;
inline constexpr int kMostOverflowBytes = 640 << 20;

/// Beyond this, matrices are factored one after another.
inline constexpr std::int64_t kLargestBatchedLu = 1024;

/// Few problems beyond this side fit on chip, and it keeps a tile's size within an int.
constexpr bool within_blocks(const Operand& operand) {
  return operand.rows <= 256 && operand.cols <= 256;
}

/// Whether a block for each matrix should be tried before the vendor's routines.
template <class Problem>
constexpr bool suits_blocks(const Problem& problem, std::int64_t /*count*/) {
  if constexpr (requires { problem.x; }) {
    if (!within_blocks(problem.x)) return false;
  }
  if constexpr (requires { problem.a; }) return within_blocks(problem.a);
  return true;
}

constexpr bool suits_blocks(const LuFactorProblem& problem, std::int64_t /*count*/) {
  return problem.a.rows <= kLargestBatchedLu;
}

/// The vendor has no batched SVD of these sizes, so blocks win once a few can run side by side.
constexpr bool suits_blocks(const SvdProblem& problem, std::int64_t count) {
  const std::int64_t elements = problem.a.rows * std::max(problem.a.cols, problem.u.cols);
  return problem.a.rows <= 1024 && elements <= 512 * 512 && elements <= 96 * 96 * count;
}

/// Beyond this the tiles overflow, and the blocked routines win.
constexpr bool suits_blocks(const QrProblem& problem, std::int64_t /*count*/) {
  return within_blocks(problem.a) &&
         problem.a.rows * std::max(problem.a.cols, problem.q.cols) <= 160 * 160;
}

}  // namespace matstack::detail::cuda
