// What a back end and a kernel ask of each other.
#pragma once

#include <concepts>

#include "kernels/arena.h"
#include "kernels/operand.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// A team that also moves its matrices, whose elements are T, between operands and tiles. What is
/// loaded may be used after loaded(). Indices are int32 in an operand, and reals in a tile.
template <class Team, class T>
concept KernelTeam = TeamOver<Team, RealOf<T>> &&
    requires(const Team& team, const Operand& operand, Tile<T> tile, T value, RealOf<T> index,
             VectorView<RealOf<T>> indices) {
  team.load(tile, operand);
  team.load_indices(indices, operand);
  team.loaded();
  team.store(operand, tile);
  team.store_value(operand, value);
  team.store_indices(operand, indices);
  // This one does nothing if the operand is absent.
  team.store_index(operand, index);
};

/// The constructor lays out the tiles, and on a null arena measures them. run() takes one team's
/// matrices from the operands to the results.
template <class Kernel, class Team>
concept TileKernel = std::constructible_from<Kernel, const typename Kernel::Problem&, Arena&> &&
    requires(const Kernel& kernel, const Team& team, const typename Kernel::Problem& problem) {
  kernel.run(team, problem);
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
