// Lets a tile kernel run on a member's own numbers, which are already on chip.
#pragma once

#include "kernels/arena.h"
#include "kernels/element.h"
#include "matstack/detail/team.h"

namespace matstack::detail {

/// Indices are reals in its operands too.
template <class Team>
struct StepTeam : Team {
  template <class T>
  MATSTACK_INLINE void load(Tile<T> tile, const Operand& from) const {
    for_each_element(tile, [&](int i, int j) {
      tile(i, j) = read_element<T>(from, element_offset(from, i, j));
    });
  }
  MATSTACK_INLINE static void loaded() {}

  template <class T>
  MATSTACK_INLINE void store(const Operand& to, Tile<T> tile) const {
    for_each_element(
        tile, [&](int i, int j) { write_element(to, element_offset(to, i, j), tile(i, j)); });
  }
  template <class T>
  MATSTACK_INLINE void store_upper(const Operand& to, Tile<T> tile) const {
    for_each_element(tile, [&](int i, int j) {
      write_element(to, element_offset(to, i, j), i > j ? constant<T>(0) : tile(i, j));
    });
  }
  template <class T>
  MATSTACK_INLINE void store_value(const Operand& to, T value) const {
    if (Team::rank() == 0) write_element(to, 0, value);
  }

  template <class V>
  MATSTACK_INLINE void load_indices(VectorView<V> indices, const Operand& from) const {
    load(indices.as_column(), from);
  }
  template <class V>
  MATSTACK_INLINE void store_indices(const Operand& to, VectorView<V> indices) const {
    store(to, indices.as_column());
  }
  template <class V>
  MATSTACK_INLINE void store_index(const Operand& to, V index) const {
    if (to.present()) store_value(to, index);
  }

 private:
  template <class T, class Body>
  MATSTACK_INLINE void for_each_element(Tile<T> tile, Body body) const {
    for_each(static_cast<const Team&>(*this), tile.rows * tile.cols,
             [&](int at) { body(at / tile.cols, at % tile.cols); });
  }
};

// A team that derives from InRegisters must unroll as that does.
inline namespace MATSTACK_TARGET {

template <class Body>
MATSTACK_INLINE void for_each(const StepTeam<InRegisters>& team, int count, Body body) {
  for_each(static_cast<const InRegisters&>(team), count, body);
}

template <class Count, class Step>
MATSTACK_INLINE void for_steps(const StepTeam<InRegisters>& team, Count count, Step step) {
  for_each(team, count, step);
}

}  // namespace MATSTACK_TARGET

template <class Kernel, class Team>
MATSTACK_INLINE void run_step(const Team& team, const typename Kernel::Problem& problem,
                              void* scratch) {
  Arena arena(scratch);
  Kernel(problem, arena).run(StepTeam<Team>{team}, problem);
}

}  // namespace matstack::detail
