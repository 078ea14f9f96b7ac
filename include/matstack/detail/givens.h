// Plane rotations of real or complex entries of any size, as from LAPACK's lartg.
//
// A reflector forms the nearly vanishing entries of its matrix by cancellation, which mixes a large
// row's rounding errors into a small one. A rotation has no such entries, so graded matrices keep
// more of their small eigenvalues' digits.
#pragma once

#include "matstack/detail/range.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
struct Givens {
  using V = RealOf<T>;
  static constexpr int kRows = 2;

  /// The rotation that takes (x, y) to (length, 0), which is left in x. It is exactly the identity
  /// where y is zero.
  MATSTACK_INLINE static Givens annihilate(T& x, T y) {
    const V scale = scale_to_quarter(max(abs_max(x), abs_max(y)));
    const T f = x * scale;
    const T g = y * scale;
    const auto rotates = !is_zero(y);
    const V square = select(rotates, abs2(f) + abs2(g), V(1));
    const V inverse = inverse_sqrt(square);
    const T phase = phase_of(x);
    const Givens rotation{select(rotates, real(conj(phase) * f) * inverse, V(1)),
                          phase * conj(g) * inverse};
    x = add_product(x * rotation.c, rotation.s, y);
    return rotation;
  }

  MATSTACK_INLINE void apply(T& x, T& y) const {
    const T first = add_product(x * c, s, y);
    y = sub_product(y * c, conj(s), x);
    x = first;
  }

  MATSTACK_INLINE void apply(T (&x)[kRows]) const { apply(x[0], x[1]); }

  /// What acts on columns, when this acts on rows.
  [[nodiscard]] MATSTACK_INLINE Givens conjugated() const { return {c, conj(s)}; }

  V c;
  T s;

 private:
  MATSTACK_INLINE static T phase_of(T x) {
    if constexpr (kIsComplex<T>) {
      const T scaled = select(is_zero(x), constant<T>(1), x * scale_to_quarter(abs_max(x)));
      return scaled * inverse_sqrt(abs2(scaled));
    } else {
      return with_sign_of(V(1), x);
    }
  }
};

/// Two rotations that take three elements to (length, 0, 0). The last is annihilated against the
/// larger of the others. Against a middle one that has cancelled, it would turn a large row and a
/// small one through a wide angle, only for the next step to turn them back.
template <class T>
struct GivensPair {
  static constexpr int kRows = 3;

  /// The length is left in x[0].
  MATSTACK_INLINE static GivensPair annihilate(T (&x)[kRows]) {
    const auto on_top = abs_max(x[0]) > abs_max(x[1]);
    T pivot = select(on_top, x[0], x[1]);
    const Givens<T> first = Givens<T>::annihilate(pivot, x[2]);
    x[0] = select(on_top, pivot, x[0]);
    return {on_top, first, Givens<T>::annihilate(x[0], select(on_top, x[1], pivot))};
  }

  MATSTACK_INLINE void apply(T (&x)[kRows]) const {
    T pivot = select(pivots_on_top, x[0], x[1]);
    first.apply(pivot, x[2]);
    x[0] = select(pivots_on_top, pivot, x[0]);
    x[1] = select(pivots_on_top, x[1], pivot);
    second.apply(x[0], x[1]);
  }

  [[nodiscard]] MATSTACK_INLINE GivensPair conjugated() const {
    return {pivots_on_top, first.conjugated(), second.conjugated()};
  }

  MaskOf<RealOf<T>> pivots_on_top;
  Givens<T> first;
  Givens<T> second;
};

/// Mixes the first rows of a tile, by a Givens or a GivensPair.
template <AnyTeam Team, class T, class Rotation>
MATSTACK_INLINE void rotate_rows(const Team& team, const Rotation& rotation, Tile<T> tile) {
  for_each(team, tile.cols, [&](int j) {
    T x[Rotation::kRows];
    MATSTACK_UNROLL
    for (int i = 0; i < Rotation::kRows; ++i) x[i] = tile(i, j);
    rotation.apply(x);
    MATSTACK_UNROLL
    for (int i = 0; i < Rotation::kRows; ++i) tile(i, j) = x[i];
  });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
