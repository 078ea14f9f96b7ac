// Which kind of kernel takes a problem above the small sizes, by its size, type and count.
#pragma once

#include <cstdint>

#include "core/execution.h"
#include "kernels/problems.h"

namespace matstack::detail::cuda {

/// Beyond this, matrices are factored one after another.
inline constexpr std::int64_t kLargestBatchedLu = 1024;

/// The rows of the table.
enum class Family {
  matmul,
  lu,
  /// An LU that the vendor's routines cannot be trusted with, by panels and without them.
  kept_lu,
  unblocked_lu,
  inverse,
  substitution,
  cholesky,
  qr,
  eigh,
  generalised_eigh,
  svd,
};

/// Whether a warp for each matrix still wins, a little above the small sizes.
bool suits_warps(Family family, const Launch& launch, const Operand& a, const Operand& other);

/// Whether small products are so few that a block for each finishes sooner than a warp.
bool is_few_products(const Launch& launch, const MatmulProblem& problem);

struct BlockPlan {
  /// Whether a block for each matrix should be tried before the vendor's routines.
  bool suits;
  int least_threads;
  int most_threads;
  /// Tiles go to device memory rather than leave a multiprocessor fewer blocks than this.
  int least_resident;
  /// Blocks to a multiprocessor once they do. More would push each other out of the cache.
  int most_overflowing;
  bool narrow_panels;
};

/// `other` is the problem's largest matrix besides `a`.
BlockPlan plan_blocks(Family family, const Launch& launch, const Operand& a,
                      const Operand& other = {});

/// The top left corner of a product that cuBLAS should take. The edges are products of their own.
struct ProductCore {
  std::int64_t rows;
  std::int64_t cols;
};
ProductCore vendor_core(const Launch& launch, const MatmulProblem& problem);

}  // namespace matstack::detail::cuda
