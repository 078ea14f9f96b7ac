// Which of the CPU's routes a problem takes. The choice never depends on the thread count, or
// the bits of a result would.
#pragma once

#include <type_traits>

#include "core/execution.h"
#include "kernels/matmul.h"

namespace matstack::detail {

struct CholeskySolveProblem;
struct LuSolveProblem;
struct QrProblem;
struct RankProblem;
struct SvdProblem;
struct TriangularSolveProblem;

}  // namespace matstack::detail

namespace matstack::detail::cpu {

enum class Route {
  /// A matrix in each lane of a vector. Products run along rows instead.
  lanes,
  /// A matrix to a core.
  per_core,
  /// The same, with vectors along the long side of a tall or wide matrix, or of the few right-hand
  /// sides of a solve.
  oblong,
  lapack,
  /// A triangle in each lane, of which only a band of rows is packed at a time.
  bands,
};

/// These have a plan_oblong().
template <class Problem>
inline constexpr bool kHasOblongRoute =
    std::disjunction_v<std::is_same<Problem, TriangularSolveProblem>,
                       std::is_same<Problem, CholeskySolveProblem>,
                       std::is_same<Problem, LuSolveProblem>, std::is_same<Problem, QrProblem>,
                       std::is_same<Problem, SvdProblem>, std::is_same<Problem, RankProblem>>;

template <class Problem>
Route choose_route(const Launch& launch, const Problem& problem);

/// How many consecutive matrices of the grid share each matrix of an operand.
inline std::int64_t run_length(const Operand& x, const Grid& grid) {
  return x.step(grid.last_axis()) == 0 ? grid.extents[grid.last_axis()] : 1;
}

/// Defined in product_tuning.cpp, as is the next.
Route route_of_product(const Launch& launch, const MatmulProblem& problem);

/// Whether a product is best summed along its depth. An element has `parts` scalars, and a vector
/// `width`.
bool suits_dot_products(const MatmulProblem& problem, int parts, int width);

}  // namespace matstack::detail::cpu
