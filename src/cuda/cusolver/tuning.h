// Limits and routing for the large matrices. Batched routines give each matrix one block, so they
// win once there are enough matrices to make up for that.
#pragma once

#include <cstddef>

#include "cuda/routing_table.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::cuda::cusolver {

using vendor_route::Index;

/// For a chunk's copies, and for a vendor's workspace, unless one matrix needs more.
inline constexpr std::size_t kMostScratchBytes = std::size_t{320} << 20;
inline constexpr std::size_t kMostWorkspaceBytes = std::size_t{640} << 20;
/// Some batched routines put the batch on a grid axis that is this short.
inline constexpr Index kMostMatricesPerChunk = 65535;
inline constexpr Index kMostMatricesPerEigh = 16384;

/// Jacobi is the quicker way to singular vectors up to here, and converges less surely beyond.
inline constexpr Index kLargestJacobiSvd = 1024;

/// For getrf and potrf.
constexpr bool batch_elimination(Index order, Index count) {
  return count > 1 && order <= kLargestBatchedLu && (order <= 128 || order <= 32 * count);
}

constexpr bool batch_substitution(Index order, Index sides, Index count) {
  return count > (order < 64 ? 1 : 8) && sides <= kMostMatricesPerChunk;
}

constexpr bool batch_householder(Index rows, Index cols, Index count) {
  return rows * cols <= 8192 * count;
}

}  // namespace matstack::detail::cuda::cusolver
