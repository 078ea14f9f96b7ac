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

/// Mixes the first Count + 1 rows of a tile. The last rotation acts first, on the last two.
template <AnyTeam Team, class T, int Count>
MATSTACK_INLINE void rotate_rows(const Team& team, const Givens<T> (&rotations)[Count],
                                 Tile<T> tile) {
  for_each(team, tile.cols, [&](int j) {
    T x[Count + 1];
    MATSTACK_UNROLL
    for (int i = 0; i <= Count; ++i) x[i] = tile(i, j);
    MATSTACK_UNROLL
    for (int i = Count - 1; i >= 0; --i) rotations[i].apply(x[i], x[i + 1]);
    MATSTACK_UNROLL
    for (int i = 0; i <= Count; ++i) tile(i, j) = x[i];
  });
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
