#include "cpu/per_core/products.h"

#include "cpu/per_core/dots.h"
#include "matstack/detail/range.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

template <class T>
constexpr int kTileVectors = kIsComplex<T> ? 2 : 3;

/// The tile is at the top left of `c`.
template <int Rows, int Vectors, bool Conjugate, class T>
MATSTACK_INLINE void subtract_tile(PaddedMatrix<T> c, StridedView<T> a, PaddedMatrix<T> b) {
  a.conjugate = false;
  Packed<T> sums[Rows][Vectors];
  MATSTACK_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MATSTACK_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[i][v] = c.vector(i, v * kLanes<T>);
  }
  for (int k = 0; k < b.rows; ++k, a.data += a.col_stride, b.data += b.pitch) {
    Packed<T> right[Vectors];
    MATSTACK_UNROLL
    for (int v = 0; v < Vectors; ++v) right[v] = b.vector(0, v * kLanes<T>);
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Packed<T> left = Conjugate ? conj(broadcast(a(i, 0))) : broadcast(a(i, 0));
      MATSTACK_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[i][v] = sub_product(sums[i][v], left, right[v]);
    }
  }
  MATSTACK_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MATSTACK_UNROLL
    for (int v = 0; v < Vectors; ++v) c.set_vector(i, v * kLanes<T>, sums[i][v]);
  }
}

/// Down one strip of vectors, whose part of `b` stays in the nearest cache.
template <int Vectors, bool Conjugate, class T>
[[gnu::noinline]] void subtract_strip(const PaddedMatrix<T>& c, const StridedView<T>& a,
                                      const PaddedMatrix<T>& b, int j) {
  constexpr int kRows = Vectors == 1 ? kNarrowTileRows<T> : kTileRows<T>;
  for_each_rows<kRows>(0, c.rows, [&]<int Rows>(int i, Width<Rows>) MATSTACK_INLINE_LAMBDA {
    subtract_tile<Rows, Vectors, Conjugate>(c.from(i, j), a.from(i, 0), b.from(0, j));
  });
}

/// `finish(i, sum)` divides by the diagonal.
template <int Rows, class T, class Finish>
MATSTACK_INLINE void solve_tile(StridedView<T> l, PaddedMatrix<T> b, Finish finish) {
  using P = Packed<T>;
  for (int j = 0; j < b.cols; j += kLanes<T>) {
    P x[Rows];
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      P sum = b.vector(i, j);
      MATSTACK_UNROLL
      for (int k = 0; k < i; ++k) sum = sub_product(sum, broadcast(l(i, k)), x[k]);
      x[i] = finish(i, sum);
      b.set_vector(i, j, x[i]);
    }
  }
}

template <int Rows, class T>
MATSTACK_INLINE void solve_tile(StridedView<T> l, DiagonalKind diagonal, PaddedMatrix<T> b) {
  using P = Packed<T>;
  if (diagonal == DiagonalKind::unit) return solve_tile<Rows>(l, b, [](int, P sum) { return sum; });
  if (diagonal == DiagonalKind::reciprocals) {
    return solve_tile<Rows>(l, b, [&](int i, P sum) { return sum * broadcast(l(i, i)); });
  }
  Divisor<P> divisors[Rows];
  MATSTACK_UNROLL
  for (int i = 0; i < Rows; ++i) divisors[i] = Divisor<P>(broadcast(l(i, i)));
  solve_tile<Rows>(l, b, [&](int i, P sum) { return divisors[i].divide(sum); });
}

}  // namespace

template <class T>
void subtract_product(PaddedMatrix<T> c, StridedView<T> a, PaddedMatrix<T> b) {
  if (b.rows == 0) return;
  for_each_vectors<T, kTileVectors<T>>(0, c.cols, [&]<int Vectors>(int j, Width<Vectors>) {
    if (a.conjugate) {
      subtract_strip<Vectors, kIsComplex<T>>(c, a, b, j);
    } else {
      subtract_strip<Vectors, false>(c, a, b, j);
    }
  });
}

template <class T>
void solve_lower(StridedView<T> l, DiagonalKind diagonal, PaddedMatrix<T> b) {
  // Narrow strips, so that the rows already solved are still in the nearest cache.
  constexpr int kStrip = 2 * kTileVectors<T> * kLanes<T>;
  for (int j = 0; j < b.cols; j += kStrip) {
    const PaddedMatrix<T> strip = b.from(0, j).head(b.rows, min(kStrip, b.cols - j));
    for_each_rows<8 / kParts<T>>(0, b.rows, [&]<int Rows>(int i, Width<Rows>) {
      subtract_product(strip.row_range(i, Rows), l.from(i, 0), strip.row_range(0, i));
      solve_tile<Rows>(l.from(i, i), diagonal, strip.from(i, 0));
    });
  }
}

template <class T>
void dot_rows(T* dots, PaddedMatrix<T> x, PaddedMatrix<T> c) {
  for_each_run_of<8 / kParts<T>>(
      c.rows, [&]<int Cols>(int top, Width<Cols>) MATSTACK_INLINE_LAMBDA {
        dot_tile<1, Cols>(x, c.from(top, 0), [&](int, int j, T dot) { dots[top + j] = dot; });
      });
}

#define MATSTACK_INSTANTIATE(T)                                                       \
  template void dot_rows<T>(std::add_pointer_t<T>, PaddedMatrix<T>, PaddedMatrix<T>); \
  template void subtract_product(PaddedMatrix<T>, StridedView<T>, PaddedMatrix<T>);   \
  template void solve_lower(StridedView<T>, DiagonalKind, PaddedMatrix<T>);
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
