// Which of the CPU's three routes a problem takes. The choice never depends on the thread count, or
// the bits of a result would.
#pragma once

#include "core/execution.h"
#include "kernels/matmul.h"

namespace matstack::detail::cpu {

enum class Route {
  /// A matrix in each lane of a vector. Products run along rows instead.
  lanes,
  /// A matrix to a core.
  per_core,
  lapack,
};

template <class Problem>
Route choose_route(const Launch& launch, const Problem& problem);

/// Whether a product is best summed along its depth. An element has `parts` scalars.
bool suits_dot_products(const MatmulProblem& problem, int parts);

}  // namespace matstack::detail::cpu
