// Products of tiles.
#pragma once

#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// For each column j, a sum begins as start(j), takes in step(sum, x[k], m(k, j)) for each k, and
/// goes to finish(j, sum). The sums stay in registers, so a multiplication costs about one load.
template <AnyTeam Team, class T, class Start, class Step, class Finish>
MATSTACK_INLINE void combine_rows(const Team& team, VectorView<T> x, Tile<T> m, Start start,
                                  Step step, Finish finish) {
  for_each_block<T>(team, m.cols, [&](int first, MATSTACK_ANY_WIDTH width) {
    constexpr int J = decltype(width)::value;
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
template <AnyTeam Team, class T>
MATSTACK_HD void subtract_row_product(const Team& team, VectorView<T> y, VectorView<T> x,
                                      Tile<T> m) {
  combine_rows(
      team, x, m, [&](int j) { return y[j]; },
      [](T sum, T left, T right) { return sub_product(sum, left, right); },
      [&](int j, T sum) { y[j] = sum; });
}

/// y -= m·x, for column vectors. It rounds exactly like subtract_row_product.
template <AnyTeam Team, class T>
MATSTACK_HD void subtract_column_product(const Team& team, VectorView<T> y, Tile<T> m,
                                         VectorView<T> x) {
  combine_rows(
      team, x, m.transposed(), [&](int i) { return y[i]; },
      [](T sum, T right, T left) { return sub_product(sum, left, right); },
      [&](int i, T sum) { y[i] = sum; });
}

/// What a product does to its result.
enum class Update { assign, add, subtract };
/// Which factors of a product are conjugated. With Tile::transposed(), that gives adjoints.
enum class Conjugate { neither, left, right, both };

template <Update How, class T>
MATSTACK_INLINE T accumulate(T sum, T x, T y) {
  return How == Update::subtract ? sub_product(sum, x, y) : add_product(sum, x, y);
}

/// c = a·b, c += a·b or c -= a·b, as by BLAS's gemm.
template <Update How = Update::assign, Conjugate Which = Conjugate::neither, AnyTeam Team, class T>
MATSTACK_HD void multiply(const Team& team, Tile<T> c, Tile<T> a, Tile<T> b) {
  constexpr bool kLeft = Which == Conjugate::left || Which == Conjugate::both;
  constexpr bool kRight = Which == Conjugate::right || Which == Conjugate::both;
  // The longer side is the one to share out, where turning the product keeps its conjugates.
  if (kLeft == kRight && c.cols < c.rows) {
    const Tile<T> left = b.transposed();
    b = a.transposed();
    a = left;
    c = c.transposed();
  }
  for (int i = 0; i < c.rows; ++i) {
    combine_rows(
        team, a.row(i), b, [&](int j) { return How == Update::assign ? constant<T>(0) : c(i, j); },
        [](T sum, T x, T y) {
          return accumulate<How>(sum, kLeft ? conj(x) : x, kRight ? conj(y) : y);
        },
        [&](int j, T sum) { c(i, j) = sum; });
  }
}

/// The same for aᴴ·diag(weight)·a with real weights, as by herk. `c` ends exactly Hermitian.
template <Update How = Update::assign, AnyTeam Team, class T, class Weight>
MATSTACK_INLINE void multiply_hermitian(const Team& team, Tile<T> c, Tile<T> a, Weight weight) {
  for_each(team, c.rows, [&](int i) {
    for (int j = 0; j <= i; ++j) {
      T sum = How == Update::assign ? constant<T>(0) : c(i, j);
      for (int k = 0; k < a.rows; ++k)
        sum = accumulate<How>(sum, conj(a(k, i)) * weight(k), a(k, j));
      c(i, j) = sum;
    }
  });
  mirror_lower(team, c);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
