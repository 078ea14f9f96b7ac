// QR of the smallest square matrices, unrolled so that a whole one stays in a lane's registers. The
// method is that of qr.h.
#pragma once

#include "matstack/detail/register_householder.h"
#include "matstack/detail/register_scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// For a team of one.
template <class T, int N>
struct UnrolledQr {
  using V = RealOf<T>;

  /// The matrix, and then Q.
  Tile<T> a;
  Tile<T> r;

  template <AnyTeam Team>
  MATSTACK_INLINE void decompose(const Team& team, bool with_q) const {
    T columns[N][N];
    read_columns(a, columns);
    V exponent(0);
    if (any(is_extreme(largest_magnitude(Solo{}, columns)))) [[unlikely]] {
      exponent = equilibrate(team, a);
      read_columns(a, columns);
    }
    RegisterReflector<T, N> reflectors[N];
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      const V beta = reduce_column(columns, k, reflectors[k]);
      MATSTACK_UNROLL
      for (int j = 0; j < N; ++j) r(k, j) = j > k ? columns[j][k] : T(j == k ? beta : V(0));
    }
    rescale_upper(team, r, -exponent);
    if (!with_q) return;

    MATSTACK_UNROLL
    for (int j = 0; j < N; ++j) {
      const T tau = reflectors[j].tau;
      T column[N];
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) column[i] = i > j ? reflectors[j].v[i] * -tau : constant<T>(0);
      column[j] = constant<T>(1) - tau;
      MATSTACK_UNROLL
      for (int k = j - 1; k >= 0; --k) reflectors[k].apply(k, column);
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) a(i, j) = column[i];
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
