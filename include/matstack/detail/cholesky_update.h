// The Cholesky factor of L·Lᴴ ± v·vᴴ. An update takes plane rotations, as LINPACK's chud does. A
// downdate takes hyperbolic ones in the mixed form, which Bojanczyk, Brent, van Dooren and de Hoog
// (1987) showed to be as stable as LINPACK's chdd. No entry is squared unscaled.
#pragma once

#include "matstack/detail/scaling.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Moves the first element of `v` into that of `column`, which is real.
template <AnyTeam Team, class T>
MATSTACK_INLINE void rotate_into(const Team& team, VectorView<T> column, VectorView<T> v) {
  using V = RealOf<T>;
  const V pivot = real(column[0]);
  const V length = modulus(Complex<V>(pivot, modulus(v[0])));
  const auto idle = is_zero(length);
  const V divisor = select(idle, V(1), length);
  const V c = select(idle, V(1), pivot / divisor);
  const T s = v[0] / divisor;
  for_each(team, column.size, [&](int i) {
    const T entry = column[i];
    column[i] = i == 0 ? T(length) : add_product(entry * c, conj(s), v[i]);
    v[i] = sub_product(v[i] * c, s, entry);
  });
}

/// Takes it out instead. Returns whether that leaves a positive pivot.
template <AnyTeam Team, class T>
MATSTACK_INLINE MaskOf<RealOf<T>> rotate_out_of(const Team& team, VectorView<T> column,
                                                VectorView<T> v) {
  using V = RealOf<T>;
  const V pivot = real(column[0]);
  const V size = abs(pivot);
  const V taken = modulus(v[0]);
  const V c = with_sign_of(sqrt((size - taken) / size * (V(1) + taken / size)), pivot);
  const V inverse = V(1) / c;
  const T s = v[0] / pivot;
  for_each(team, column.size, [&](int i) {
    column[i] = i == 0 ? T(pivot * c) : sub_product(column[i], conj(s), v[i]) * inverse;
    v[i] = sub_product(v[i] * c, s, column[i]);
  });
  return taken < size;
}

/// Reads the lower triangle of `l` and the real part of its diagonal, and destroys `v`. Returns the
/// status.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> update_cholesky(const Team& team, Tile<T> l, Tile<T> v, bool downdate) {
  using V = RealOf<T>;
  clear_above_diagonal(team, l);
  for_each(team, l.rows, [&](int i) { l(i, i) = T(real(l(i, i))); });
  const auto bad_factor = has_non_finite(team, l);
  V status = select(bad_factor | has_non_finite(team, v), V(kStatusNonFinite), V(0));
  for (int k = 0; k < l.rows; ++k) {
    const VectorView<T> column = l.col(k).from(k);
    for (int j = 0; j < v.cols; ++j) {
      if (downdate) {
        const auto positive = rotate_out_of(team, column, v.col(j).from(k));
        status = first_failure(status, select(positive, V(0), index_lane<V>(k + 1)));
      } else {
        rotate_into(team, column, v.col(j).from(k));
      }
    }
  }
  blank_if_failed(team, l, status);
  return status;
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
