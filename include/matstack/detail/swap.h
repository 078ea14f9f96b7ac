// Row swaps whose partner differs from lane to lane, and sorting by them.
#pragma once

#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
MATSTACK_INLINE void exchange_if(MaskOf<RealOf<T>> mask, T& x, T& y) {
  const T held = x;
  x = select(mask, y, x);
  y = select(mask, held, y);
}

/// Exchanges one row with a partner in [first, last), or with itself.
template <class V>
class RowSwap {
 public:
  MATSTACK_INLINE RowSwap(int row, V partner, int first, int last) : row_(row) {
    if constexpr (kLanes == 1) {
      partners_[0] = static_cast<int>(partner);
    } else {
      // A masked exchange with each candidate, or with each lane's choice if those are fewer.
      const bool by_lane = last - first > kLanes;
      count_ = by_lane ? kLanes : last - first;
      for (int i = 0; i < count_; ++i) {
        partners_[i] = by_lane ? static_cast<int>(partner[i]) : first + i;
        masks_[i] =
            (by_lane ? V::lane_numbers() : partner) == index_lane<V>(by_lane ? i : first + i);
      }
    }
  }

  template <AnyTeam Team, class T>
  MATSTACK_HD void apply(const Team& team, Tile<T> tile) const {
    for_each_block<T>(team, tile.cols, [&](int first, MATSTACK_ANY_WIDTH width) {
      constexpr int J = decltype(width)::value;
      const Tile<T> block = tile.from(0, first);
      T held[J];
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) held[j] = block(row_, j);
      for (int i = 0; i < count_; ++i) {
        const VectorView<T> other = block.row(partners_[i]);
        const MaskOf<V> mask = mask_of(i);
        MATSTACK_UNROLL
        for (int j = 0; j < J; ++j) {
          const T value = other[j];
          other[j] = select(mask, held[j], value);
          held[j] = select(mask, value, held[j]);
        }
      }
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) block(row_, j) = held[j];
    });
  }

 private:
  static constexpr int kLanes = LaneTraits<V>::lanes;

  MATSTACK_INLINE MaskOf<V> mask_of(int i) const {
    if constexpr (kLanes == 1) {
      return true;
    } else {
      return masks_[i];
    }
  }

  MaskOf<V> masks_[kLanes];
  int partners_[kLanes];
  int count_ = 1;
  int row_;
};

/// The first index at or after `first` whose `rank_of` is the greatest.
template <AnyTeam Team, class T, class Rank>
MATSTACK_INLINE RealOf<T> index_of_greatest(const Team& team, VectorView<T> values, int first,
                                            Rank rank_of) {
  using V = RealOf<T>;
  // A pair of reals, in the one form that a team can exchange.
  using RankAndIndex = Complex<V>;
  RankAndIndex best(V(-Limits<V>::infinity), index_lane<V>(first));
  V index = index_lane<V>(first + team.rank());
  for (int i = first + team.rank(); i < values.size; i += team.size()) {
    const V candidate = rank_of(values[i]);
    best = select(candidate > best.re, RankAndIndex(candidate, index), best);
    index = index + index_lane<V>(team.size());
  }
  return team
      .reduce(best,
              [](RankAndIndex x, RankAndIndex y) {
                return select((y.re > x.re) | ((y.re == x.re) & (y.im < x.im)), y, x);
              })
      .im;
}

enum class Order { ascending, descending };

/// Sorts `values`, and the columns of both tiles with them. A tile may have no rows.
template <AnyTeam Team, class T>
MATSTACK_HD void sort_with_columns(const Team& team, VectorView<RealOf<T>> values, Order order,
                                   Tile<T> first, Tile<T> second) {
  using V = RealOf<T>;
  const V sign(order == Order::descending ? 1 : -1);
  for (int i = 0; i + 1 < values.size; ++i) {
    const V partner = index_of_greatest(team, values, i, [&](V value) { return sign * value; });
    if (!team.any_of(partner > index_lane<V>(i))) continue;
    const RowSwap<V> swap(i, partner, i + 1, values.size);
    swap.apply(team, values.as_column());
    swap.apply(team, first.transposed());
    swap.apply(team, second.transposed());
  }
}

/// Sorts by exchanging neighbours, so that no index depends on the values. `follow(j, mask)` is
/// told of each exchange of j and j + 1.
template <class V, int N, class Follow>
MATSTACK_INLINE void sort_in_registers(V (&values)[N], Order order, Follow follow) {
  MATSTACK_UNROLL
  for (int end = N - 1; end > 0; --end) {
    MATSTACK_UNROLL
    for (int j = 0; j < end; ++j) {
      const auto misplaced =
          order == Order::ascending ? values[j + 1] < values[j] : values[j + 1] > values[j];
      exchange_if(misplaced, values[j], values[j + 1]);
      follow(j, misplaced);
    }
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
