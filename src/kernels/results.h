// Stores what a kernel has found, or marks a matrix that failed.
#pragma once

#include "kernels/arena.h"
#include "kernels/operand.h"
#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Stores a result, or NaN for a matrix that failed.
template <AnyTeam Team, class T>
MATSTACK_INLINE void store_result(const Team& team, const Operand& to, Tile<T> tile,
                                  RealOf<T> status) {
  blank_if_failed(team, tile, status);
  team.store(to, tile);
}

/// Stores a rank, which is -1 for a matrix that failed.
template <AnyTeam Team, class V>
MATSTACK_INLINE void store_rank(const Team& team, const Operand& to, V rank, V status) {
  team.store_index(to, select(is_zero(status), rank, V(-1)));
}

/// Stores 2^exponent times `x` as the solution, and its status.
template <AnyTeam Team, class T, class Problem>
MATSTACK_INLINE void store_solution(const Team& team, const Problem& problem, Tile<T> x,
                                    RealOf<T> exponent, RealOf<T> status) {
  rescale(team, x, exponent);
  store_result(team, problem.x, x, status);
  team.store_index(problem.status, status);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
