// The CPU's team: one thread, with a matrix in each lane.
#pragma once

#include <cstdint>

#include "cpu/lanes/pack.h"
#include "kernels/operand.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Spare lanes at the end of a batch repeat its last matrix. They compute and store the very same
/// bits, so nothing needs a mask.
class PackTeam : public Solo {
 public:
  PackTeam(const Grid& grid, std::int64_t first_matrix) : grid_(grid), first_(first_matrix) {}

  template <class T>
  void load(Tile<T> tile, const Operand& from) const;
  static void loaded() {}
  template <class T>
  void store(const Operand& to, Tile<T> tile) const;
  template <class T>
  void store_value(const Operand& to, T value) const {
    store(to, Tile<T>{&value, 1, 1, 1, 1});
  }

  template <class V>
  void load_indices(VectorView<V> indices, const Operand& from) const;
  template <class V>
  void store_indices(const Operand& to, VectorView<V> indices) const;
  /// Does nothing if `to` is absent.
  template <class V>
  MATSTACK_INLINE void store_index(const Operand& to, V index) const {
    if (!to.present()) return;
    if (grid_.rank > 1 || first_ + V::kLanes > grid_.count || to.step(0) != 1)
      return store_indices(to, VectorView<V>{&index, 1, 1});
    store_unaligned(static_cast<std::int32_t*>(to.data) + first_,
                    __builtin_convertvector(index.native, Native<std::int32_t, 4 * V::kLanes>));
  }

 private:
  /// Whether the lanes' matrices are adjacent scalars, as in a fused pass, and need no transposing.
  [[nodiscard]] MATSTACK_INLINE bool lies_in_packs(const Operand& operand, int lanes) const {
    if (operand.step(grid_.last_axis()) != 1) return false;
    if (grid_.rank == 1) return first_ + lanes <= grid_.count;
    return grid_.extents[grid_.last_axis()] == lanes && (first_ & (lanes - 1)) == 0;
  }
  template <class T, class Move>
  void for_each_pack(Tile<T> tile, const Operand& operand, Move move) const;
  template <class S, int Lanes>
  void locate(const Operand& operand, S* (&matrices)[Lanes]) const;

  const Grid& grid_;
  std::int64_t first_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
