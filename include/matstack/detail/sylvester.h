// a·x + x·b = c for upper triangles: the last step of Bartels and Stewart's method (1972), as in
// LAPACK's complex trsyl. Unlike that, it never perturbs an eigenvalue, and a zero sum is a
// failure.
#pragma once

#include "matstack/detail/products.h"
#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Replaces `c` with x. Returns the first row of `a`, counted from 1, whose eigenvalue is the
/// negative of one of b's, or 0.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> solve_triangular_sylvester(const Team& team, Tile<T> a, Tile<T> b,
                                                     Tile<T> c) {
  using V = RealOf<T>;
  V status(0);
  for (int i = c.rows - 1; i >= 0; --i) {
    const VectorView<T> row = c.row(i);
    subtract_row_product(team, row, a.row(i).from(i + 1), c.from(i + 1, 0));
    for (int j = 0; j < c.cols; ++j) {
      const T sum = a(i, i) + b(j, j);
      status = select(is_zero(sum), index_lane<V>(i + 1), status);
      const T x = Divisor<T>(sum).divide(row[j]);
      for_each(team, c.cols - j,
               [&](int k) { row[j + k] = k == 0 ? x : sub_product(row[j + k], x, b(j, j + k)); });
    }
  }
  return status;
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
