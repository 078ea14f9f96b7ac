#include "cpu/lanes/pack_team.h"

#include "cpu/lanes/packing.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
using Indices = Native<std::int32_t, 4 * V::kLanes>;

template <class S, int Lanes>
MATSTACK_INLINE void PackTeam::locate(const Operand& operand, S* (&matrices)[Lanes]) const {
  S* const data = static_cast<S*>(operand.data);
  if (grid_.rank == 1 && first_ + Lanes <= grid_.count) {
    MATSTACK_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      matrices[lane] = data + (first_ + lane) * operand.step(0);
    }
    return;
  }
  // Dividing an index into axes is slow, so do it only where the innermost axis starts again.
  const std::int64_t run = grid_.extents[grid_.rank - 1];
  std::int64_t position = first_ % run;
  matrices[0] = data + operand.offset(grid_, first_);
  for (int lane = 1; lane < Lanes; ++lane) {
    if (first_ + lane >= grid_.count) {
      matrices[lane] = matrices[lane - 1];
    } else if (++position < run) {
      matrices[lane] = matrices[lane - 1] + operand.step(grid_.last_axis());
    } else {
      matrices[lane] = data + operand.offset(grid_, first_ + lane);
      position = 0;
    }
  }
}

template <class T, class Move>
MATSTACK_INLINE void PackTeam::for_each_pack(Tile<T> tile, const Operand& operand,
                                             Move move) const {
  using V = RealOf<T>;
  auto* const start = static_cast<ScalarOf<V>*>(operand.data) + operand.offset(grid_, first_);
  const std::int64_t row_stride = operand.row_stride;
  const std::int64_t col_stride = operand.col_stride;
  const std::int64_t imag_offset = operand.imag_offset;
  for (int i = 0; i < tile.rows; ++i) {
    for (int j = 0; j < tile.cols; ++j) {
      V* const parts = reinterpret_cast<V*>(&tile(i, j));
      for (int part = 0; part < kParts<T>; ++part) {
        move(parts[part], start + i * row_stride + j * col_stride + part * imag_offset);
      }
    }
  }
}

template <class T>
void PackTeam::load(Tile<T> tile, const Operand& from) const {
  using V = RealOf<T>;
  if (lies_in_packs(from, V::kLanes)) {
    for_each_pack(tile, from, [](V& pack, const auto* lanes) {
      pack = load_unaligned<Native<ScalarOf<V>>>(lanes);
    });
  } else {
    ScalarOf<V>* matrices[V::kLanes];
    locate(from, matrices);
    Packer<T, Direction::pack>(matrices, V::kLanes * from.step(grid_.last_axis())).move(tile, from);
  }
  if (from.conjugate) conjugate(*this, tile);
}

template <class T>
void PackTeam::store(const Operand& to, Tile<T> tile) const {
  using V = RealOf<T>;
  if (to.conjugate) conjugate(*this, tile);
  if (lies_in_packs(to, V::kLanes)) {
    for_each_pack(tile, to, [](V& pack, auto* lanes) { store_unaligned(lanes, pack.native); });
  } else {
    ScalarOf<V>* matrices[V::kLanes];
    locate(to, matrices);
    Packer<T, Direction::unpack>(matrices, V::kLanes * to.step(grid_.last_axis())).move(tile, to);
  }
  if (to.conjugate) conjugate(*this, tile);
}

template <class V>
void PackTeam::load_indices(VectorView<V> indices, const Operand& from) const {
  if (lies_in_packs(from, V::kLanes)) {
    const auto* const start = static_cast<std::int32_t*>(from.data) + from.offset(grid_, first_);
    for (int i = 0; i < indices.size; ++i) {
      const auto whole = load_unaligned<Indices<V>>(start + i * from.row_stride);
      indices[i] = __builtin_convertvector(whole, Native<ScalarOf<V>>);
    }
    return;
  }
  const std::int32_t* vectors[V::kLanes];
  locate(from, vectors);
  for (int i = 0; i < indices.size; ++i) {
    for (int lane = 0; lane < V::kLanes; ++lane) {
      indices[i].native[lane] = static_cast<ScalarOf<V>>(vectors[lane][i * from.row_stride]);
    }
  }
}

template <class V>
void PackTeam::store_indices(const Operand& to, VectorView<V> indices) const {
  if (lies_in_packs(to, V::kLanes)) {
    auto* const start = static_cast<std::int32_t*>(to.data) + to.offset(grid_, first_);
    for (int i = 0; i < indices.size; ++i) {
      store_unaligned(start + i * to.row_stride,
                      __builtin_convertvector(indices[i].native, Indices<V>));
    }
    return;
  }
  std::int32_t* vectors[V::kLanes];
  locate(to, vectors);
  for (int i = 0; i < indices.size; ++i) {
    const auto whole = __builtin_convertvector(indices[i].native, Indices<V>);
    MATSTACK_UNROLL
    for (int lane = 0; lane < V::kLanes; ++lane) vectors[lane][i * to.row_stride] = whole[lane];
  }
}

template void PackTeam::load(Tile<Packed<float>>, const Operand&) const;
template void PackTeam::load(Tile<Packed<double>>, const Operand&) const;
template void PackTeam::load(Tile<Packed<Complex<float>>>, const Operand&) const;
template void PackTeam::load(Tile<Packed<Complex<double>>>, const Operand&) const;
template void PackTeam::store(const Operand&, Tile<Packed<float>>) const;
template void PackTeam::store(const Operand&, Tile<Packed<double>>) const;
template void PackTeam::store(const Operand&, Tile<Packed<Complex<float>>>) const;
template void PackTeam::store(const Operand&, Tile<Packed<Complex<double>>>) const;
template void PackTeam::load_indices(VectorView<Pack<float>>, const Operand&) const;
template void PackTeam::load_indices(VectorView<Pack<double>>, const Operand&) const;
template void PackTeam::store_indices(const Operand&, VectorView<Pack<float>>) const;
template void PackTeam::store_indices(const Operand&, VectorView<Pack<double>>) const;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
