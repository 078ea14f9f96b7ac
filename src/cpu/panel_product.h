// How a product is cut up for the kernel of per_core/panel_matmul.cpp, which takes the tall, wide
// and shared ones. That kernel copies panels of b, and reads a where it lies. If b is broadcast,
// the rows of all the matrices that share it are the rows of one large product.
#pragma once

#include <cstdint>

#include "core/execution.h"
#include "cpu/parallel.h"
#include "cpu/plan.h"
#include "kernels/matmul.h"

namespace matstack::detail::cpu {

/// An item of work is a block of the result, with all of its sums. Nothing here depends on the
/// thread count, and every row is summed in the same order.
struct PanelProduct {
  static constexpr int kMostRows = 240;
  static constexpr int kPanelBytes = 16 << 10;

  MatmulProblem operands;
  /// Consecutive matrices that share b, and so are one product.
  std::int64_t sharing;
  /// The extents of a panel of b.
  int panel_depth;
  int panel_cols;
  /// The columns of an item, and the items down and across one product.
  std::int64_t block_cols;
  std::int64_t blocks_down;
  std::int64_t blocks_across;
  /// The result is Hermitian and one item, so half of it is copied from the rest.
  bool mirrors;
};

/// Computes the product or its transpose, whichever is cheaper.
PanelProduct cut_into_panels(const Launch& launch, const MatmulProblem& problem);

Workload workload_of(const Launch& launch, const PanelProduct& product);

/// Whether the product is xᴴ·x, or x·xᴴ, and gains from copying half of its result.
bool is_worth_mirroring(const Launch& launch, const MatmulProblem& problem);

template <InstructionSet Set>
Plan<PanelProduct> plan_panels(DType dtype);

}  // namespace matstack::detail::cpu
