// Products of tiles.
#pragma once

#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// For each column j, a sum begins as start(j), takes in step(sum, x[k], m(k, j)) for each k, and
/// goes to finish(j, sum). The sums stay in registers, so a multiplication costs about one load.
template <class Team, class T, class Start, class Step, class Finish>
MATSTACK_INLINE void combine_rows(const Team& team, VectorView<T> x, Tile<T> m, Start start,
                                  Step step, Finish finish) {
  for_each_block<T>(team, m.cols, [&]<int J>(int first, Width<J>) {
    T sums[J];
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) sums[j] = start(first + j);
    const T* row = &m(0, first);
    for (int k = 0; k < x.size; ++k, row += m.row_stride) {
      const T factor = x[k];
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) sums[j] = step(sums[j], factor, row[j * m.col_stride]);
    }
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) finish(first + j, sums[j]);
  });
}

/// y -= x·m, for row vectors.
template <class Team, class T>
MATSTACK_HD void subtract_row_product(const Team& team, VectorView<T> y, VectorView<T> x,
                                      Tile<T> m) {
  combine_rows(
      team, x, m, [&](int j) { return y[j]; },
      [](T sum, T left, T right) { return sub_product(sum, left, right); },
      [&](int j, T sum) { y[j] = sum; });
}

/// y -= m·x, for column vectors. It rounds exactly like subtract_row_product.
template <class Team, class T>
MATSTACK_HD void subtract_column_product(const Team& team, VectorView<T> y, Tile<T> m,
                                         VectorView<T> x) {
  combine_rows(
      team, x, m.transposed(), [&](int i) { return y[i]; },
      [](T sum, T right, T left) { return sub_product(sum, left, right); },
      [&](int i, T sum) { y[i] = sum; });
}

/// c = a·b.
template <class Team, class T>
MATSTACK_HD void multiply(const Team& team, Tile<T> c, Tile<T> a, Tile<T> b) {
  if (c.cols < c.rows) {  // The longer side is the one to share out.
    const Tile<T> left = b.transposed();
    b = a.transposed();
    a = left;
    c = c.transposed();
  }
  for (int i = 0; i < c.rows; ++i) {
    combine_rows(
        team, a.row(i), b, [](int) { return constant<T>(0); },
        [](T sum, T left, T right) { return add_product(sum, left, right); },
        [&](int j, T sum) { c(i, j) = sum; });
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
