// What a card's table in tuning.cpp holds. Sizes are a matrix's longer side, and counts are of the
// matrices in a launch.
#pragma once

#include <array>
#include <cstdint>

#include "core/dtype.h"

namespace matstack::detail::cuda {

struct ByType {
  int float32;
  int float64;
  int complex64;
  int complex128;

  [[nodiscard]] constexpr int of(DType dtype) const {
    if (is_complex(dtype)) return dtype == DType::complex64 ? complex64 : complex128;
    return dtype == DType::float32 ? float32 : float64;
  }
};

constexpr ByType all_types(int value) { return {value, value, value, value}; }

/// Problems that share a row of Crossovers, in the order of the rows.
enum class Family {
  matmul,
  lu,
  /// An LU whose factors are returned, which cuBLAS gets wrong after a zero pivot. It goes by
  /// panels, as getrf does, or where those do not fit on chip by columns, as getf2 does.
  lu_factors,
  unblocked_lu_factors,
  inverse,
  substitution,
  cholesky,
  qr,
  eigh,
  generalised_eigh,
  svd,
};
inline constexpr int kFamilies = static_cast<int>(Family::svd) + 1;

/// Where a family passes from a warp for each matrix to a block, and from a block to the vendor.
struct Crossovers {
  /// Warps take every small problem too, whatever this says.
  ByType largest_in_warps;
  /// Blocks take matrices of up to this size, however few they are.
  ByType largest_for_any_batch;
  /// Beyond that, blocks need a batch of at least this percentage of the size.
  int least_batch_percent;
  ByType largest_in_blocks;
  /// Tiles go to device memory rather than leave a multiprocessor fewer blocks than this.
  ByType least_resident_blocks;
};

/// The orders for which a block holds a squarish matrix in its registers. That wins where the
/// matrix nearly fills the threads that hold an order of 64 or 128.
struct CyclicRange {
  ByType least_to_64;
  ByType least_to_128;
  /// Of the shorter side of a matrix that is at least twice as long.
  ByType largest_thin;
};

/// For the kernels that read straight from device memory.
struct StreamedTuning {
  /// Work is shared among more threads until each multiprocessor has this many.
  int busy_threads;
  /// Of a product's shorter side, and of its longer one if its sums are longer still.
  int widest_product;
  int widest_long_product;
  /// Beyond so many multiply-adds, narrow products that share a factor are one large product.
  int most_work_unmerged;
  /// On a device that is not busy, cuBLAS is quicker than a thread that sums more than this.
  int most_serial_terms;
  /// Of a solve. Beyond the largest order, one block for each is slower than cuBLAS on a copy,
  /// unless there is a matrix for each so much of the order.
  int most_sides;
  int largest_for_any_batch;
  int order_per_matrix;
};

/// For the kernels that give each matrix a team within a warp.
struct WarpTuning {
  /// The shared memory for one warp's matrices. Smaller teams waste fewer threads on serial steps,
  /// but take more of it, which leaves fewer warps to hide latency.
  int shared_bytes;
  int shared_bytes_for_small_teams;
  /// Small blocks pack a multiprocessor's shared memory tightly, and free it when they finish.
  int shared_bytes_per_block;
  /// Teams grow if the batch is too short to give each multiprocessor this many warps.
  int least_busy_warps;
  /// Teams below this size do not, since their launch takes longer than their work.
  int least_growing_team;
  /// For the iteration of blocked/rotation_log.cuh.
  int least_logging_team;
};

/// For the kernels that give each matrix a block.
struct BlockTuning {
  int most_threads_per_column;
  /// A block takes several matrices, so as to lay out its tiles only once, if that leaves the
  /// device this many waves of blocks.
  int least_waves;
  int most_matrices_per_block;
  /// The largest complex128 matrix for which panels of half the width win.
  int largest_with_narrow_panels;
  /// Blocks to a multiprocessor when their tiles are in device memory. More would push each other
  /// out of the cache, so there are half as many for large complex128 matrices.
  int most_overflowing_blocks;
  int largest_complex128_in_cache;
  /// Tridiagonalisation passes over the whole matrix at every step, so beyond this it gets a
  /// multiprocessor to itself.
  int most_eigh_bytes_in_cache;
  /// In least squares a block goes down its matrix alone, where the vendor would split a few tall
  /// ones. So there must be a matrix for each so many bytes of one.
  int most_tall_bytes_per_matrix;
};

/// For the blocks that run tile kernels.
struct TileBlockTuning {
  ByType largest_expm_in_warps;
  /// The orders beyond which a problem goes to the vendor, if it can.
  int largest_for_any_batch;
  int largest;
  int least_batch_beyond;
  /// A thread's part of a product.
  ByType elements_per_thread;
  /// Other blocks hide such steps, which is worth a tile in device memory.
  int least_resident_with_serial_steps;
};

struct MatmulTuning {
  /// A small product gets a block if it has this many multiply-adds and the batch is short.
  int least_work_for_block;
  int short_batch_per_multiprocessor;
  /// A few rows or columns past cuBLAS's tiles cost it as much as whole tiles. Such an edge becomes
  /// a product of its own, in matrices of up to `largest_split`.
  int cublas_tile;
  ByType widest_edge;
  int largest_split;
  /// The longest side for blocked/square_parts.cuh. Past one tile and up to the second of these,
  /// cuBLAS has a tile that fits better.
  int largest_in_squares;
  int cublas_wide_tile;
};

/// The vendors' batched routines give each matrix one block, so they beat a loop over the batch
/// once it is long enough to make up for that.
struct VendorTuning {
  /// getrf and potrf are batched up to this size, and beyond it up to so much for each matrix.
  int largest_always_batched;
  int batched_getrf_size_per_matrix;
  int batched_potrf_size_per_matrix;
  /// trsm is batched from two matrices, but from this size on it needs a longer batch.
  int least_large_trsm;
  int least_batch_for_large_trsm;
  /// geqrf and orgqr are batched up to this many elements for each matrix of the batch.
  int batched_qr_elements_per_matrix;
  /// syevBatched makes thousands of launches, however few the matrices are.
  int least_matrices_per_eigh;
  int most_matrices_per_eigh;
  /// Jacobi is the quicker way to singular vectors up to here, and converges less surely beyond.
  int largest_jacobi_svd;
  /// The kernels of cusolver/passes.cuh loop, so they need only enough to keep the device busy.
  int most_blocks_per_pass;
};

struct Tuning {
  /// Of the card on which it was measured: 90 for 9.0.
  int compute_capability;
  std::array<Crossovers, kFamilies> crossovers;
  std::array<CyclicRange, kFamilies> cyclic;
  StreamedTuning streamed;
  WarpTuning warps;
  BlockTuning blocks;
  TileBlockTuning tile_blocks;
  MatmulTuning matmul;
  VendorTuning vendor;
};

}  // namespace matstack::detail::cuda
