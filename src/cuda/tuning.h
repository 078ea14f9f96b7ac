// The measured numbers that route a problem and shape its launch. Only an H100 has been measured,
// and its table serves every card that has none of its own. That can cost speed but not
// correctness: a launch reads what fits from the device, and refuses a problem that does not.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "cuda/limits.h"
#include "cuda/tuning_fields.h"
#include "matstack/detail/complex.h"

namespace matstack::detail::cuda {

// Chosen by the card, at run time. tuning.cpp has the tables, and tuning_fields.h explains each
// field.

/// Beyond this, the vendor factors matrices one after another. Up to it, a table must give
/// unblocked_lu_factors to blocks, or cuBLAS's batched LU would get them.
inline constexpr int kLargestBatchedLu = 1024;

const Tuning& tuning_of(Device device);

// Compile-time constants, which size register arrays and launch bounds. Every card gets the H100's.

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
/// They are compiled for lengths of row that are this far apart.
constexpr int register_row_step(int length) { return length < 24 ? 4 : 8; }
/// More rows to a thread share each broadcast and each pivot search, while registers last. Three
/// fill a team best where the length is not a power of two.
constexpr int register_rows_per_thread(int length, int row_bytes) {
  if (length > 32) return 2;
  if (length == 24) return row_bytes <= 96 ? 3 : row_bytes <= 192 ? 2 : 1;
  if (length % 8 != 0) return row_bytes <= 192 ? 3 : 2;
  return row_bytes <= 32 ? 4 : row_bytes <= 128 ? 2 : 1;
}

/// For the kernels that give a matrix to one thread. An iteration gains most by that, and goes as
/// far as the registers last.
template <class T>
constexpr int largest_unrolled(int rotated_sides) {
  if (rotated_sides == 1) return sizeof(T) == 16 ? 6 : 8;
  if (rotated_sides == 2) return sizeof(T) == 4 ? 8 : sizeof(T) == 8 ? 6 : 4;
  return 4;
}

/// For the kernels of kernels/registers/: the orders that they are compiled for, from 8.
constexpr int next_register_order(int order) {
  return order + (order < 16 ? 4 : order < 32 ? 8 : 16);
}
/// Beyond these, QR runs out of registers and Cholesky out of instruction cache. An iteration keeps
/// too few matrices in flight to hide its serial steps.
template <class T>
constexpr int largest_in_registers(Family family) {
  if (family == Family::cholesky) return sizeof(T) == 4 ? 64 : 32;
  if (family == Family::qr) return sizeof(T) == 4 ? 64 : sizeof(T) == 8 ? 32 : 16;
  if (sizeof(T) == 16) return 8;
  return family == Family::eigh && sizeof(T) == 4 ? 32 : 16;
}
/// Below this, a kernel for `order` leaves so much of its team idle that the tile kernel is as
/// quick.
template <class T>
constexpr int least_in_registers(int order) {
  return order > 8 && sizeof(T) > 4 ? order * 3 / 4 : 2;
}
/// More rows or columns to a thread share each broadcast and each serial step, while registers
/// last.
template <class T>
constexpr int register_team_size(Family family, int order) {
  const bool is_complex64 = kIsComplex<T> && sizeof(T) == 8;
  const std::size_t bytes = order * sizeof(T);
  const std::size_t most_for_four = family == Family::eigh && !is_complex64 ? 128 : 64;
  const bool takes_long_pairs =
      family == Family::cholesky || (family == Family::qr && !kIsComplex<T>);
  const int lines = bytes <= most_for_four                    ? 4
                    : bytes <= 96                             ? 3
                    : bytes <= (takes_long_pairs ? 256 : 128) ? 2
                                                              : 1;
  return std::min(32, static_cast<int>(std::bit_ceil(static_cast<unsigned>(order / lines))));
}

/// For the kernels of cyclic/: the columns that a thread holds, and the threads whose shares then
/// fill a multiprocessor's registers. Cholesky holds only five eighths of its four columns.
constexpr int cyclic_slots(std::size_t element_bytes) { return element_bytes == 16 ? 2 : 4; }
constexpr int most_cyclic_threads(std::size_t element_bytes) {
  return element_bytes == 4 ? 512 : 256;
}
constexpr int most_cyclic_cholesky_threads(std::size_t element_bytes) {
  return 4096 / static_cast<int>(element_bytes);
}

/// For the kernels of streamed/.
inline constexpr int kProductBlockThreads = 128;
inline constexpr int kMostSubstitutionThreads = 512;

/// For the blocked kernels: the threads that fit a multiprocessor's registers, and the most in one
/// block.
template <class T>
inline constexpr int kResidentThreads = sizeof(T) == 4 ? 768 : 512;
template <class T>
inline constexpr int kMostBlockThreads = sizeof(T) == 4 ? 384 : 512;
/// LAPACK's block size, nb.
inline constexpr int kPanelWidth = 16;
/// The rows of one thread share each pivot search, while registers last.
constexpr int panel_rows_per_thread(std::size_t row_bytes) { return row_bytes > 128 ? 1 : 2; }
/// The side of the part of a product that one block sums in its registers.
template <class T>
inline constexpr int kMostPartSide = sizeof(T) == 16 ? 48 : 68;
/// In tridiagonalisation, the groups of threads among which the rows are dealt.
inline constexpr int kMostTridiagonalGroups = 8;
/// In cusolver/householder.cu, the warps that share a matrix.
inline constexpr int kMostHouseholderWarps = 16;

// Budgets of device memory, which are the same on every card. They keep a call under 1 GiB, unless
// one matrix needs more.

/// For the tiles that do not fit on chip.
inline constexpr int kMostOverflowBytes = 640 << 20;
/// For the logs of blocked/rotation_log.cuh.
inline constexpr std::size_t kMostLogBytes = std::size_t{736} << 20;
/// For a chunk's copies on the vendor route, and for a vendor's workspace.
inline constexpr std::size_t kMostScratchBytes = std::size_t{320} << 20;
inline constexpr std::size_t kMostWorkspaceBytes = std::size_t{640} << 20;

}  // namespace matstack::detail::cuda
