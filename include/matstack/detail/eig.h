// Eigenvalues and eigenvectors of any square matrix, from its balanced Schur form, as in LAPACK's
// geev. Unlike there, the vectors have small residuals for the matrix as it was given.
#pragma once

#include "matstack/detail/balance.h"
#include "matstack/detail/inverse_iteration.h"
#include "matstack/detail/schur.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
struct NormAndStatus {
  V norm;
  V status;
};

/// Leaves no diagonal block of `h` larger than 2×2, and puts the basis in `z` if that has rows.
/// `scratch` has two rows, and `flags` may lie in them. A team may have an overload of its own.
template <AnyTeam Team, class T>
MATSTACK_INLINE NormAndStatus<RealOf<T>> find_quasi_triangle(const Team& team, Tile<T> h, Tile<T> z,
                                                             Tile<T> scratch,
                                                             VectorView<RealOf<T>> flags) {
  reduce_to_hessenberg(team, h, scratch.row(0), scratch.row(1));
  if (z.rows > 0) expand_shifted_reflectors(team, z, h, scratch.row(0));
  for_each(team, h.rows, [&](int i) {
    for (int j = 0; j + 1 < i; ++j) h(i, j) = constant<T>(0);
  });
  const RealOf<T> norm = largest_magnitude(team, h);
  return {norm, FrancisIteration<T>(h, z, flags, norm).run(team)};
}

/// All have contiguous rows. The spare row and column are FrancisIteration's.
template <class T>
struct Eig {
  using V = RealOf<T>;
  using C = Complex<V>;
  using Mask = MaskOf<V>;

  /// n + 1 by n + 1.
  Tile<C> padded_schur;
  /// n by n + 1, or with no rows for the values alone.
  Tile<C> padded_vectors;
  /// work_rows() by n.
  Tile<C> work;
  VectorView<C> values;
  Balance<V> balance;

  MATSTACK_INLINE static int work_rows(bool with_vectors) {
    return with_vectors ? InverseIteration<V>::kWorkRows : 2;
  }

  [[nodiscard]] MATSTACK_INLINE Tile<C> schur() const {
    return padded_schur.head(values.size, values.size);
  }
  [[nodiscard]] MATSTACK_INLINE Tile<C> vectors() const {
    return padded_vectors.head(padded_vectors.rows, values.size);
  }

  /// `load(tile)` puts the matrix in a tile, and may be called several times. A value that
  /// balancing has moved too far to have a good vector (Watkins) brings a second try without it.
  /// The values are left scaled.
  template <AnyTeam Team, class Load>
  MATSTACK_INLINE Normalised<V> decompose(const Team& team, Load load) const {
    Mask scaled = V(1) > V(0);
    while (true) {
      const Normalised<V> outcome = decompose_balanced(team, load, scaled);
      if (padded_vectors.rows == 0) return outcome;
      // A spread this small cannot take the residuals near to the bound.
      const Mask doubtful = (balance.spread() > V(2)) & is_zero(outcome.status);
      if (!team.any_of(doubtful)) return outcome;
      const Tile<C> a = schur();
      const Tile<C> x = vectors();
      const Mask hopeless = mend_vectors(team, load, outcome.exponent, doubtful, [&](int i, int k) {
        C sum = constant<C>(0);
        for (int j = 0; j < a.cols; ++j) sum = add_product(sum, a(i, j), x(j, k));
        return sum;
      });
      if (!team.any_of(hopeless)) return outcome;
      scaled = scaled & !hopeless;
    }
  }

  /// See InverseIteration::mend(). The product is by the normalised matrix, which is in schur().
  template <AnyTeam Team, class Load, class Product>
  MATSTACK_INLINE Mask mend_vectors(const Team& team, Load load, V exponent, Mask wanted,
                                    Product product) const {
    load_into_schur(team, load);
    const V to_unit = normalise(team, schur()).exponent;
    return InverseIteration<V>(schur(), values, to_unit - exponent, work)
        .mend(team, vectors(), wanted, !kIsComplex<T>, product);
  }

  /// Normalises the vectors, and unscales the values.
  template <AnyTeam Team>
  MATSTACK_INLINE void finish(const Team& team, V exponent) const {
    if (padded_vectors.rows > 0) normalise_eigenvectors(team, values, vectors(), !kIsComplex<T>);
    rescale(team, values.as_column(), -exponent);
    for_each(team, values.size, [&](int k) { values[k] = without_negative_zero(values[k]); });
  }

 private:
  /// A real matrix lives in the real parts of the complex tile that its results will need.
  MATSTACK_INLINE static Tile<T> in_own_arithmetic(Tile<C> tile) {
    constexpr int kStep = 2 / kParts<T>;
    return {reinterpret_cast<T*>(tile.data), tile.rows, tile.cols, tile.row_stride * kStep, kStep};
  }

  template <AnyTeam Team, class Load>
  MATSTACK_INLINE void load_into_schur(const Team& team, Load load) const {
    for_each(team, padded_schur, [&](int i, int j) { padded_schur(i, j) = constant<C>(0); });
    load(in_own_arithmetic(schur()));
  }

  /// The largest exponent that leaves room for sums of n terms, each n times an entry times an
  /// element of an eigenvector.
  [[nodiscard]] MATSTACK_INLINE int ceiling() const {
    int exponent = Limits<V>::max_exponent - kMostGrowthExponent - 4;
    for (int n = values.size; n > 1; n /= 2) exponent -= 2;
    return exponent;
  }

  template <AnyTeam Team, class Load>
  MATSTACK_INLINE Normalised<V> decompose_balanced(const Team& team, Load load, Mask scaled) const {
    const int n = values.size;
    const Tile<T> h = in_own_arithmetic(schur());
    const Tile<T> z = in_own_arithmetic(vectors());
    for_each(team, padded_vectors, [&](int i, int j) { padded_vectors(i, j) = constant<C>(0); });
    load_into_schur(team, load);
    const auto non_finite = has_non_finite(team, h);
    for_each(team, h, [&](int i, int j) { h(i, j) = select(non_finite, constant<T>(0), h(i, j)); });
    balance.reset(team);
    balance.find(team, h, scaled);
    const auto [exponent, range] = balance.apply(team, h, {0, ceiling()});

    const VectorView<V> flags{&work(1, 0).re, n, 1};
    const auto [norm, convergence] =
        find_quasi_triangle(team, h, z, in_own_arithmetic(work), flags);
    split_blocks(team, schur(), vectors(), !kIsComplex<T>);
    for_each(team, n, [&](int k) { values[k] = schur()(k, k); });

    if (z.rows > 0) {
      solve_for_eigenvectors(team, schur(), vectors(), work.row(0), noise_level(norm, range));
      balance.undo(team, vectors());
    }
    return {exponent, select(non_finite, V(kStatusNonFinite), convergence)};
  }

  /// Eigenvalues closer than this are one repeated value, whose vectors should be independent. It
  /// is a rounding of the norm, unless the matrix is graded so that smaller gaps mean something.
  [[nodiscard]] MATSTACK_INLINE V noise_level(V norm, ExponentRange<V> range) const {
    // Balancing can raise the norm by its spread, and undoing it can raise an error as much.
    const V rounding = times_power_of_two(norm * V(Limits<V>::eps), V(-2) * balance.spread());
    return min(rounding, power_of_two(clamp_exponent(range.least -
                                                     index_lane<V>(Limits<V>::fraction_bits / 2))));
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
