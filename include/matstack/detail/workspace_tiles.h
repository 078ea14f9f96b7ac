// Hands the parts of a user's Workspace to the tile algorithms.
#pragma once

#include "matstack/detail/eigh.h"
#include "matstack/detail/group_teams.h"
#include "matstack/detail/lu.h"
#include "matstack/detail/minimum_norm.h"
#include "matstack/detail/unrolled_eigh.h"
#include "matstack/detail/unrolled_svd.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <int Size, class T, int Rows, int Cols, int Sides>
class WorkspaceTiles {
 public:
  using V = RealOf<T>;
  static constexpr int kShorter = Rows < Cols ? Rows : Cols;
  static constexpr int kLonger = Rows + Cols - kShorter;
  /// The algorithms' N. One thread unrolls the smallest matrices, and so keeps them in registers.
  static constexpr int kOrder =
      Size == 1 && kShorter <= kMostUnrolledSize && kLonger <= 2 * kMostUnrolledSize ? kShorter
                                                                                     : kDynamic;

  template <class Workspace>
  MATSTACK_INLINE explicit WorkspaceTiles(Workspace& space)
      : main_(tile_of(space.main_)),
        left_(tile_of(space.squares_[0]).head(kShorter, kShorter)),
        right_(tile_of(space.squares_[1]).head(kShorter, kShorter)),
        sides_(tile_of(space.sides_)),
        vectors_(tile_of(space.vectors_)),
        reals_(tile_of(space.reals_)),
        rotations_(tile_of(space.rotations_)) {}

  [[nodiscard]] MATSTACK_INLINE static auto team() {
    if constexpr (kOrder == kDynamic) {
      return GroupTeam<Size>{};
    } else {
      return InRegisters{};
    }
  }

  /// A square matrix.
  [[nodiscard]] MATSTACK_INLINE Tile<T, kOrder, kOrder> whole() const {
    return Tile<T, kOrder, kOrder>(tall());
  }
  /// The matrix if it is square or tall, and otherwise its transpose.
  [[nodiscard]] MATSTACK_INLINE Tile<T> tall() const { return main_.head(kLonger, kShorter); }
  /// The columns after those.
  [[nodiscard]] MATSTACK_INLINE Tile<T> beside(int count) const {
    return main_.from(0, kShorter).head(kLonger, count);
  }
  [[nodiscard]] MATSTACK_INLINE Tile<T> square() const { return left_; }
  [[nodiscard]] MATSTACK_INLINE VectorView<T> taus() const { return vectors_.row(2); }

  [[nodiscard]] MATSTACK_INLINE Lu<T, kOrder> lu() const {
    return {whole(), reals_.row(2), reals_.head(2, kShorter)};
  }
  [[nodiscard]] MATSTACK_INLINE auto eigh() const {
    if constexpr (kOrder == kDynamic) {
      return Eigh<T>{tall(),
                     vectors_.row(0),
                     vectors_.row(1),
                     {reals_.row(0), reals_.row(1), rotations_.row(0)}};
    } else {
      return UnrolledEigh<T, kOrder>{tall(), reals_.row(0)};
    }
  }
  [[nodiscard]] MATSTACK_INLINE auto svd() const { return svd_of<kLonger>(tall()); }
  [[nodiscard]] MATSTACK_INLINE auto minimum_norm(int count) const {
    const auto of_triangle = svd_of<kShorter>(left_);
    return MinimumNorm<T, decltype(of_triangle)>{
        {Rows < Cols, taus(), main_.head(kLonger, kShorter + count)},
        of_triangle,
        sides_.head(kShorter, count)};
  }

 private:
  template <int InputRows>
  [[nodiscard]] MATSTACK_INLINE auto svd_of(Tile<T> input) const {
    if constexpr (kOrder == kDynamic) {
      return Svd<T>{input,
                    right_,
                    vectors_.row(0),
                    vectors_.row(1),
                    {reals_.row(0), reals_.row(1), rotations_.row(0), rotations_.row(1)}};
    } else {
      return UnrolledSvd<T, InputRows, kOrder>{input, right_, reals_.row(0)};
    }
  }

  Tile<T> main_;
  Tile<T> left_;
  Tile<T> right_;
  Tile<T> sides_;
  Tile<T> vectors_;
  Tile<V> reals_;
  Tile<Rotation<V>> rotations_;
};

template <AnyTeam Team, class T>
MATSTACK_INLINE void copy(const Team& team, Tile<T> from, Tile<T> to) {
  for_each(team, to, [&](int i, int j) { to(i, j) = from(i, j); });
}

/// Stores a value that every member holds.
template <AnyTeam Team, class Value>
MATSTACK_INLINE void publish(const Team& team, Value value, int& to) {
  for_each(team, 1, [&](int) { to = static_cast<int>(value); });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
