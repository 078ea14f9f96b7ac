#include "cpu/per_core/column_qr.h"

#include "cpu/per_core/dots.h"
#include "cpu/per_core/products.h"
#include "cpu/per_core/transfer.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// weights(i, j) = -conj(row i of v)·(row j of c).
template <class T>
void find_weights(PaddedMatrix<T> weights, PaddedMatrix<T> v, PaddedMatrix<T> c) {
  constexpr int kCols = 4 / kParts<T>;
  const int tiled = c.rows - c.rows % kCols;
  for (int left = 0; left < tiled; left += kCols) {
    for_each_rows<kRegisters / 8>(0, v.rows, [&]<int Rows>(int top, Width<Rows>) {
      dot_tile<Rows, kCols>(v.from(top, 0), c.from(left, 0),
                            [&](int i, int j, T dot) { weights.set(top + i, left + j, -dot); });
    });
  }
  for (int j = tiled; j < c.rows; ++j) {
    T dots[ColumnQr<T>::kWidth];
    dot_rows(dots, c.row(j).head(1, v.cols), v);
    for (int i = 0; i < v.rows; ++i) weights.set(i, j, -conj(dots[i]));
  }
}

/// Multiplies the row `v` by `shrink`, and then takes weights[i] times it off row i of `c`.
template <class T>
void shrink_and_subtract(PaddedMatrix<T> v, T shrink, const T* weights, PaddedMatrix<T> c) {
  using P = Packed<T>;
  const auto pass = [&]<int Rows, bool Shrinks>(int top) MATSTACK_INLINE_LAMBDA {
    const PaddedMatrix<T> own = v;
    const PaddedMatrix<T> others = c.from(top, 0);
    const P factor = broadcast(shrink);
    P multiples[Rows + 1];
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) multiples[i] = broadcast(weights[top + i]);
    for (int k = 0; k < own.cols; k += kLanes<T>) {
      const P entries = Shrinks ? own.vector(0, k) * factor : own.vector(0, k);
      if (Shrinks) own.set_vector(0, k, entries);
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        others.set_vector(i, k, sub_product(others.vector(i, k), entries, multiples[i]));
      }
    }
  };
  constexpr int kMost = 4;
  const int odd = c.rows % kMost;
  for_each_run_of<kMost>(
      odd + 1, [&]<int Count>(int, Width<Count>) { pass.template operator()<Count - 1, true>(0); });
  if (c.rows >= kMost) pass.template operator()<kMost, false>(odd);
}

/// Turns row k of a panel into its reflector, and applies that to the later rows. `lead` is where
/// the diagonal crosses that row, which is zero before it. Returns R's diagonal entry.
template <class T>
RealOf<T> reflect_panel(PaddedMatrix<T> panel, int k, int lead, PaddedMatrix<T> overlaps) {
  using S = RealOf<T>;
  constexpr S kSafeSquare = kPowerOfTwo<S, Limits<S>::max_exponent / 2>;
  const PaddedMatrix<T> v = panel.row(k);
  T alpha = v(0, lead);
  v.set(0, lead, constant<T>(0));
  T dots[ColumnQr<T>::kWidth];
  dot_rows(dots, v, panel);
  S unscale = 1;
  if (abs2(alpha) + real(dots[k]) < 1 / kSafeSquare) {
    const S exponent =
        unit_exponent(max(largest_magnitude(AllLanes{}, v.tile())[0], abs_max(alpha)));
    unscale = power_of_two(-exponent);
    alpha = alpha * power_of_two(exponent);
    rescale(v.tile(), exponent);
    dot_rows(dots, v, panel);
  }

  S beta = real(alpha);
  T tau = constant<T>(0);
  T shrink = constant<T>(0);
  if (real(dots[k]) != 0 || imag(alpha) != 0) {
    beta = -with_sign_of(sqrt(abs2(alpha) + real(dots[k])), real(alpha));
    const T gap = alpha - T(beta);
    shrink = kIsComplex<T> ? conj(gap) * reciprocal(abs2(gap)) : T(reciprocal(real(gap)));
    tau = -gap / beta;
  }
  for (int i = 0; i < panel.rows; ++i) {
    const T overlap = add_product(panel(i, lead), conj(shrink), dots[i]);
    if (i < k) overlaps.set(k, i, -overlap);
    dots[i] = conj(tau) * overlap;
  }
  overlaps.set(k, k, -conj(tau));
  shrink_and_subtract(v, shrink, dots + k + 1, panel.from(k + 1, 0));
  v.set(0, lead, constant<T>(1));
  for (int i = k + 1; i < panel.rows; ++i) panel.set(i, lead, panel(i, lead) - dots[i]);
  return beta * unscale;
}

}  // namespace

template <class T>
void ColumnQr<T>::factor(const Factors& factors, PaddedMatrix<T> triangle) const {
  using V = Pack<RealOf<T>>;
  const PaddedMatrix<T> columns = factors.columns;
  const auto zero = constant<Packed<T>>(0);
  for (int first = 0; first < columns.rows; first += kWidth) {
    const int count = min(kWidth, columns.rows - first);
    const int start = vector_start<T>(first);
    const PaddedMatrix<T> panel = columns.from(0, start).row_range(first, count);
    for (int k = first; k < first + count; ++k) {
      for (int j = 0; j < k; j += kLanes<T>) {
        const auto above = column_numbers<T>(j) < index_lane<V>(k);
        triangle.set_vector(k, j, select(above, columns.vector(k, j), zero));
        columns.set_vector(k, j, select(above, zero, columns.vector(k, j)));
      }
      triangle.set(k, k,
                   T(reflect_panel(panel, k - first, k - start, factors.overlaps.from(first, 0))));
    }
    apply_panel(factors, first, /*adjoint=*/true, columns.from(first + count, 0), columns.cols);
  }
}

template <class T>
void ColumnQr<T>::apply_adjoint(const Factors& factors, PaddedMatrix<T> c) const {
  for (int first = 0; first < factors.columns.rows; first += kWidth) {
    apply_panel(factors, first, /*adjoint=*/true, c, c.cols);
  }
}

template <class T>
void ColumnQr<T>::apply(const Factors& factors, PaddedMatrix<T> c, int reach) const {
  const int order = factors.columns.rows;
  // The rows from here on have met a panel, and are full.
  int full = c.rows;
  for (int first = (order - 1) & -kWidth; first >= 0; first -= kWidth) {
    const int reached = min(full, max(0, first - reach));
    apply_panel(factors, first, /*adjoint=*/false, c.row_range(reached, full - reached), order);
    apply_panel(factors, first, /*adjoint=*/false, c.from(full, 0), c.cols);
    full = reached;
  }
}

template <class T>
void ColumnQr<T>::apply_panel(const Factors& factors, int first, bool adjoint, PaddedMatrix<T> c,
                              int length) const {
  const int count = min(kWidth, factors.columns.rows - first);
  const int start = vector_start<T>(first);
  const PaddedMatrix<T> v = factors.columns.from(0, start).row_range(first, count);
  const StridedView<T> overlaps = factors.overlaps.strided().from(first, 0);
  for (int top = 0; top < c.rows; top += kGroup) {
    const PaddedMatrix<T> group = c.from(0, start).row_range(top, min(kGroup, c.rows - top));
    const PaddedMatrix<T> weights = weights_.head(count, group.rows);
    clear_padding(weights);
    find_weights(weights, v.head(count, length - start), group);
    if (adjoint) {
      solve_lower(overlaps, DiagonalKind::reciprocals, weights);
    } else {
      solve_upper(overlaps.transposed().conjugated(), DiagonalKind::reciprocals, weights);
    }
    subtract_product(group, weights.strided().transposed(), v);
  }
}

#define MATSTACK_INSTANTIATE(T) template class ColumnQr<T>;
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
