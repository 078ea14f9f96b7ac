// a = z·t·zᴴ, as by LAPACK's gees without sorting: rows that are already triangular are permuted
// into place, and nothing is balanced, so that z is unitary.
#pragma once

#include "matstack/detail/eig.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// The part of the reduction that takes place in the matrix's own arithmetic.
template <AnyTeam Team, class T>
MATSTACK_HD Normalised<RealOf<T>> reduce_to_quasi_triangle(const Team& team, Tile<T> h, Tile<T> z,
                                                           Tile<T> work, Tile<RealOf<T>> reals) {
  using V = RealOf<T>;
  const auto non_finite = has_non_finite(team, h);
  if (team.any_of(non_finite))
    for_each(team, h, [&](int i, int j) { h(i, j) = select(non_finite, constant<T>(0), h(i, j)); });
  const V exponent = equilibrate(team, h);
  const Balance<V> balance(reals.row(0), reals.row(1));
  balance.reset(team);
  balance.permute(team, h);
  const V convergence = find_quasi_triangle(team, h, z, work, reals.row(2)).status;
  balance.undo_swaps(team, z);
  return {exponent, select(non_finite, V(kStatusNonFinite), convergence)};
}

/// Gives a real matrix's 2×2 block at row i the standard form of LAPACK's lanv2. With complex
/// eigenvalues it gets equal diagonal entries, and otherwise it is split. Of the two ways to even
/// them, this takes the one with the larger entry above, so that the form is continuous.
template <AnyTeam Team, class V>
MATSTACK_INLINE void standardise_block(const Team& team, Tile<V> h, Tile<V> z, int i) {
  // Rounding in the first turn can make the eigenvalues real.
  MATSTACK_NO_UNROLL
  for (int turn = 0; turn < 2; ++turn) {
    const V a = h(i, i);
    const V b = h(i, i + 1);
    const V c = h(i + 1, i);
    const V d = h(i + 1, i + 1);
    const auto [offset, correction] = solve_two_by_two(a, b, c, d);
    const auto coupled = abs(c) > V(Limits<V>::tiny);
    const auto splits = coupled & is_zero(offset.im);
    const auto evens = coupled & !(splits | ((a == d) & !(abs(c) > abs(b))));
    if (!team.any_of(splits | evens | !(coupled | is_zero(c)))) return;

    // Twice the angle that evens the diagonal has the tangent (d - a) / (b + c).
    const V cosine = select(b < c, -(b + c), b + c);
    const V sine = select(b < c, a - d, d - a);
    const V larger = abs(cosine) + modulus(Complex<V>(cosine, sine));
    const auto is_obtuse = cosine < V(0);
    V leading = select(splits, offset.re, select(is_obtuse, sine, larger));
    const V trailing = select(splits, c, select(evens, select(is_obtuse, larger, sine), V(0)));
    rotate_both_sides(team, Givens<V>::annihilate(leading, trailing), i, i + 2, h, z);
    for_each(team, 1, [&](int) {
      const V mean = V(0.5) * a + V(0.5) * d;
      h(i, i) = select(splits, a + correction.re, select(evens, mean, a));
      h(i + 1, i + 1) = select(splits, d - correction.re, select(evens, mean, d));
      h(i + 1, i) = select(coupled & !splits, h(i + 1, i), V(0));
    });
  }
}

/// Reduces a matrix of T in tiles of E, which is T or its complex type. Only in the first case does
/// a real matrix keep 2×2 blocks.
template <class T, class E>
struct SchurForm {
  using V = RealOf<T>;

  /// n + 1 by n + 1, and n by n + 1, with contiguous rows. The spares are FrancisIteration's.
  Tile<E> padded_t;
  Tile<E> padded_z;
  /// 2 by n.
  Tile<T> work;
  /// 3 by n.
  Tile<V> reals;

  [[nodiscard]] MATSTACK_INLINE Tile<E> t() const { return padded_t.head(work.cols, work.cols); }
  [[nodiscard]] MATSTACK_INLINE Tile<E> z() const { return padded_z.head(work.cols, work.cols); }

  /// The real parts of a complex tile, if T is real.
  MATSTACK_INLINE static Tile<T> in_own_type(Tile<E> tile) {
    constexpr int kStep = kParts<E> / kParts<T>;
    return {reinterpret_cast<T*>(tile.data), tile.rows, tile.cols, tile.row_stride * kStep, kStep};
  }

  /// Returns where the matrix is to be loaded.
  template <AnyTeam Team>
  MATSTACK_INLINE Tile<T> prepare(const Team& team) const {
    for_each(team, padded_t, [&](int i, int j) {
      padded_t(i, j) = constant<E>(0);
      if (i < padded_z.rows) padded_z(i, j) = constant<E>(0);
    });
    return in_own_type(t());
  }

  /// Leaves t() scaled, and exact zeros below its diagonal or its blocks.
  template <AnyTeam Team>
  MATSTACK_INLINE Normalised<V> decompose(const Team& team) const {
    const Normalised<V> outcome =
        reduce_to_quasi_triangle(team, in_own_type(t()), in_own_type(z()), work, reals);
    if constexpr (kIsComplex<E>) {
      split_blocks(team, t(), z(), !kIsComplex<T>);
      for_each(team, work.cols - 1, [&](int i) { padded_t(i + 1, i) = constant<E>(0); });
    } else {
      for (int i = 0; i + 1 < work.cols; ++i) standardise_block(team, t(), z(), i);
    }
    return outcome;
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
