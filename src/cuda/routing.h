// Which kind of kernel takes a problem, by its size, type and count and the card's tuning.
#pragma once

#include <cstdint>

#include "core/execution.h"
#include "cuda/streamed/plan.h"
#include "cuda/tuning_fields.h"
#include "kernels/matmul.h"
#include "kernels/traits.h"

namespace matstack::detail::cuda {

/// Whether a warp for each matrix still wins, a little above the small sizes.
bool suits_warps(Family family, const Launch& launch, const Operand& a, const Operand& other);

/// Whether small products are so few that a block for each finishes sooner than a warp.
bool is_few_products(const Launch& launch, const MatmulProblem& problem);

/// Whether to try a block that holds `a` in its registers, before any other kernel.
bool suits_cyclic(Family family, const Launch& launch, const Operand& a);

/// The same for least squares, where the block may take `a` in several parts.
bool suits_cyclic_least_squares(const Launch& launch, const Operand& a, const Operand& b);

/// Whether the vendor route's one decomposition of a matrix that the batch shares is quicker than
/// repeating it for each tolerance.
bool decomposes_once(const Launch& launch, const Operand& a);

/// Whether products that share a factor, and are not small, are quicker as one large product.
bool is_worth_merging(const Launch& launch, const MatmulProblem& problem);

/// For a product that has no more columns than rows. One that is `merged` from small ones stays
/// on our own kernels however wide it is.
ProductPatches plan_patches(const Launch& launch, const MatmulProblem& problem, bool merged);

/// The threads that stream a factor for each right-hand side, or 0 if they should not.
int streaming_threads(const Launch& launch, const Operand& factor, const Operand& b);

struct BlockPlan {
  /// Whether a block for each matrix should be tried before the vendor's routines.
  bool suits;
  int least_threads;
  int most_threads;
  /// Tiles go to device memory rather than leave a multiprocessor fewer blocks than this.
  int least_resident;
  /// The most blocks to a multiprocessor once tiles are in device memory.
  int most_overflowing;
  bool narrow_panels;
  /// What suits_cyclic() says.
  bool cyclic;
};

/// `other` is the problem's largest matrix besides `a`.
BlockPlan plan_blocks(Family family, const Launch& launch, const Operand& a,
                      const Operand& other = {});

/// For a block that runs a problem's tile kernel.
BlockPlan plan_tile_blocks(const Launch& launch, const Routes& routes, const Footprint& footprint);

/// The top left corner of a product that cuBLAS should take. The edges are products of their own.
struct ProductCorner {
  std::int64_t rows;
  std::int64_t cols;
};
ProductCorner vendor_corner(const Launch& launch, const MatmulProblem& problem);

/// Some batched routines put the batch, or the right-hand sides, on a grid axis that is this short.
inline constexpr std::int64_t kShortGridAxis = 65535;

// On the vendor route, these say whether a batched routine beats a loop over `count` matrices.

/// For getrf and potrf.
bool batches_elimination(Family family, Device device, std::int64_t order, std::int64_t count);
/// For trsm, with `sides` right-hand sides.
bool batches_substitution(Device device, std::int64_t order, std::int64_t sides,
                          std::int64_t count);
/// For geqrf and orgqr.
bool batches_householder(Device device, std::int64_t rows, std::int64_t cols, std::int64_t count);

}  // namespace matstack::detail::cuda
