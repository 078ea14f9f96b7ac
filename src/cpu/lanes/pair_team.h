// The team of a PackPair: one thread, which moves each half as a PackTeam would.
#pragma once

#include "cpu/lanes/pack_pair.h"
#include "cpu/lanes/pack_team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class S>
class PairTeam : public Solo {
 public:
  using V = PackPair<S>;

  /// A second half that lies past the end of the batch repeats its last matrix.
  PairTeam(const Grid& grid, std::int64_t first_matrix)
      : low_(grid, first_matrix),
        high_(grid, first_matrix + Pack<S>::kLanes < grid.count ? first_matrix + Pack<S>::kLanes
                                                                : grid.count - 1) {}

  template <class T>
  void load(Tile<T> tile, const Operand& from) const {
    low_.load(half(tile, 0), from);
    high_.load(half(tile, 1), from);
    regroup(tile);
  }
  static void loaded() {}
  template <class T>
  void store(const Operand& to, Tile<T> tile) const {
    regroup(tile);
    low_.store(to, half(tile, 0));
    high_.store(to, half(tile, 1));
    regroup(tile);
  }
  template <class T>
  void store_value(const Operand& to, T value) const {
    store(to, Tile<T>{&value, 1, 1, 1, 1});
  }

  void load_indices(VectorView<V> indices, const Operand& from) const {
    low_.load_indices(half(indices.as_column(), 0).col(0), from);
    high_.load_indices(half(indices.as_column(), 1).col(0), from);
  }
  void store_indices(const Operand& to, VectorView<V> indices) const {
    low_.store_indices(to, half(indices.as_column(), 0).col(0));
    high_.store_indices(to, half(indices.as_column(), 1).col(0));
  }
  /// Does nothing if `to` is absent.
  void store_index(const Operand& to, V index) const {
    low_.store_index(to, index.low);
    high_.store_index(to, index.high);
  }

 private:
  template <class T>
  MATSTACK_INLINE static auto half(Tile<T> tile, int which) {
    using Half = std::conditional_t<kIsComplex<T>, Complex<Pack<S>>, Pack<S>>;
    return Tile<Half>{reinterpret_cast<Half*>(tile.data) + which, tile.rows, tile.cols,
                      2 * tile.row_stride, 2 * tile.col_stride};
  }

  /// Turns a pair of complex packs into a complex pair, and back.
  template <class T>
  MATSTACK_INLINE static void regroup(Tile<T> tile) {
    if constexpr (kIsComplex<T>) {
      for_each(Solo{}, tile, [&](int i, int j) {
        const Pack<S> held = tile(i, j).re.high;
        tile(i, j).re.high = tile(i, j).im.low;
        tile(i, j).im.low = held;
      });
    }
  }

  PackTeam low_;
  PackTeam high_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
