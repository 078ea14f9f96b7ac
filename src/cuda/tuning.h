// The measured numbers that route a problem and shape its launch. Only an H100 has been measured,
// and its table serves every card that has none of its own. That can cost speed but not
// correctness: a launch reads what fits from the device, and refuses a problem that does not.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

#include "cuda/limits.h"
#include "cuda/tuning_fields.h"
#include "matstack/detail/complex.h"

namespace matstack::detail::cuda {

// Chosen by the card, at run time. tuning_fields.h explains each field.

/// Beyond this, the vendor factors matrices one after another. Up to it, a table must give
/// unblocked_lu_factors to blocks, or cuBLAS's batched LU would get them.
inline constexpr int kLargestBatchedLu = 1024;

// clang-format off
inline constexpr Tuning kH100{
    .compute_capability = 90,
    .crossovers = {{
    //   largest in warps  largest for any batch  least    largest in blocks     least resident
    //                                            batch %                        blocks
        {{40, 36, 40, 40}, {40, 36, 48, 40},        0,     {40, 36, 48, 40},     all_types(1)},  // matmul
        {{64, 48, 48, 32}, {320, 320, 256, 224},    1,     all_types(512),       {4, 2, 2, 4}},  // lu
        {all_types(0),     all_types(512),          0,     all_types(512),       {4, 2, 2, 4}},  // lu_factors
        {all_types(0),     all_types(1024),         0,     all_types(1024),      all_types(1)},  // unblocked_lu_factors
        {{64, 48, 40, 32}, {256, 256, 224, 160},    2,     all_types(512),       {2, 1, 2, 2}},  // inverse
        {all_types(0),     all_types(256),          2,     all_types(512),       all_types(2)},  // substitution
        {all_types(0),     {256, 240, 224, 176},    4,     {512, 512, 512, 400}, all_types(1)},  // cholesky
        {{44, 48, 48, 44}, {240, 208, 192, 176},    1,     all_types(512),       all_types(4)},  // qr
        {all_types(0),     all_types(48),         250,     {224, 208, 208, 208}, {2, 1, 1, 2}},  // eigh
        {all_types(0),     {104, 80, 80, 56},       0,     {104, 80, 80, 56},    all_types(1)},  // generalised_eigh
        {all_types(0),     all_types(96),           4,     all_types(512),       all_types(1)},  // svd
    }},
    .warps = {.shared_bytes = 10 << 10,
              .shared_bytes_for_small_teams = 20 << 10,
              .shared_bytes_per_block = 16 << 10,
              .least_busy_warps = 2,
              .least_growing_team = 3,
              .least_logging_team = 4},
    .blocks = {.most_threads_per_column = 4,
               .least_waves = 8,
               .most_matrices_per_block = 4,
               .largest_with_narrow_panels = 64,
               .most_overflowing_blocks = 4,
               .largest_complex128_in_cache = 80,
               .most_eigh_bytes_in_cache = 96 << 10},
    .matmul = {.least_work_for_block = 20 * 20 * 20,
               .short_batch_per_multiprocessor = 2,
               .cublas_tile = 64,
               .widest_edge = {8, 1, 16, 4},
               .largest_split = 256},
    .vendor = {.largest_always_batched = 128,
               .batched_size_per_matrix = 32,
               .least_large_trsm = 64,
               .least_batch_for_large_trsm = 9,
               .batched_qr_elements_per_matrix = 8192,
               .most_matrices_per_eigh = 16384,
               .largest_jacobi_svd = 1024,
               .most_blocks_per_pass = 16384},
};
// clang-format on

/// A newly measured card's table joins this list.
inline constexpr std::array kMeasuredCards{&kH100};

inline const Tuning& tuning_of(Device device) {
  const int capability = limits_of(device).compute_capability;
  for (const Tuning* tuning : kMeasuredCards) {
    if (tuning->compute_capability == capability) return *tuning;
  }
  return kH100;
}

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
constexpr int next_register_order(int order) { return order + (order < 32 ? 8 : 16); }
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
