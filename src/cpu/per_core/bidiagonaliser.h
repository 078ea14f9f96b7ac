// Householder bidiagonalisation, as LAPACK's gebd2, but in one pass over the matrix for each step
// (Van Zee, van de Geijn, Quintana-Ortí and Elizondo, 2012). The pass applies both reflectors, and
// multiplies the result by the next column, from which the next left reflector's weights follow.
#pragma once

#include "cpu/per_core/dots.h"
#include "cpu/per_core/householder.h"
#include "cpu/per_core/products.h"
#include "cpu/per_core/transfer.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

template <class T>
class Bidiagonaliser {
 public:
  struct Step {
    Reflection<T> left;
    Reflection<T> right;
  };

  Bidiagonaliser(int cols, Arena& arena) : work_(PaddedMatrix<T>::allocate(arena, 2, cols)) {}

  /// Steps go in order, on a normalised matrix. Row k of `left` becomes the left reflector, and row
  /// k of `a` the right one.
  Step step(PaddedMatrix<T> a, PaddedMatrix<T> left, int k) const {
    const PaddedMatrix<T> u = left.row(k);
    if (k == 0) {
      clear(left);
      for (int i = 0; i < a.rows; ++i) u.set(0, i, a(i, 0));
    }
    const T alpha = u(0, k);
    Step made{make_reflector(u, u, k), {constant<T>(0), 0}};
    if (k + 1 == a.cols) return made;

    const int start = vector_start<T>(k + 1);
    const PaddedMatrix<T> rest = a.from(k, start);
    const PaddedMatrix<T> w = work_.from(0, start).row(0);
    const PaddedMatrix<T> sums = work_.from(1, start);
    // The sums are of the column before it was scaled, so a tiny one's may have underflowed.
    const bool has_sums = k > 0 && !is_zero(made.left.tau) && !is_extreme(abs(made.left.beta));
    if (!has_sums) multiply(sums, u.from(0, k + 1), rest.from(1, 0));
    const T shrink =
        has_sums ? Divisor<T>(alpha - T(made.left.beta)).divide(constant<T>(1)) : constant<T>(1);
    for (int j = 0; j < rest.cols; j += kLanes<T>) {
      const P weights = broadcast(conj(made.left.tau)) *
                        add_product(rest.vector(0, j), broadcast(conj(shrink)), sums.vector(0, j));
      w.set_vector(0, j, weights);
      rest.set_vector(0, j, rest.vector(0, j) - weights);
    }
    made.right = make_reflector(a.row(k), a.row(k), k + 1);
    update(rest, u.from(0, k), left.from(k + 1, k).row(0), k + 1 - start, conj(made.right.tau));
    return made;
  }

 private:
  using P = Packed<T>;
  /// So many rows stay in the nearest cache between their dot products and their update.
  static constexpr int kBand = 16 / kParts<T>;

  /// sums = conj(x)·c.
  static void multiply(PaddedMatrix<T> sums, PaddedMatrix<T> x, PaddedMatrix<T> c) {
    clear(sums);
    subtract_product(sums, x.strided().conjugated(), c);
    sums.generate([&](int, int j) { return -sums.vector(0, j); });
  }

  /// The first row of `rest` is the right reflector. Column `lead` of the result goes to `next`.
  void update(PaddedMatrix<T> rest, PaddedMatrix<T> u, PaddedMatrix<T> next, int lead,
              T tau) const {
    const PaddedMatrix<T> v = rest.row(0);
    const PaddedMatrix<T> w = work_.from(0, work_.cols - rest.cols).row(0);
    const PaddedMatrix<T> sums = work_.from(1, work_.cols - rest.cols);
    T overlap;
    dot_rows(&overlap, v, w);
    clear(sums);
    for (int top = 1; top < rest.rows; top += kBand) {
      const PaddedMatrix<T> band = rest.row_range(top, min(kBand, rest.rows - top));
      T on_w[kBand], on_v[kBand], in_sums[kBand];
      dot_rows(on_v, v, band);
      for (int i = 0; i < band.rows; ++i) {
        on_w[i] = u(0, top + i);
        on_v[i] = tau * sub_product(on_v[i], on_w[i], overlap);
        const T entry = sub_product(band(i, lead), on_w[i], w(0, lead)) - on_v[i];
        next.set(0, top + i, entry);
        in_sums[i] = top + i > 1 ? conj(entry) : constant<T>(0);
      }
      constexpr int kMost = kRegisters == 32 ? 4 / kParts<T> : 3 / kParts<T>;
      for_each_vectors<T, kMost>(
          0, rest.cols, [&]<int Vectors>(int first, Width<Vectors>) MATSTACK_INLINE_LAMBDA {
            P v_j[Vectors], w_j[Vectors], totals[Vectors];
            MATSTACK_UNROLL
            for (int j = 0; j < Vectors; ++j) {
              v_j[j] = v.vector(0, first + j * kLanes<T>);
              w_j[j] = w.vector(0, first + j * kLanes<T>);
              totals[j] = sums.vector(0, first + j * kLanes<T>);
            }
            PaddedMatrix<T> row = band.from(0, first);
            for (int i = 0; i < band.rows; ++i, row.data += row.pitch) {
              const P u_i = broadcast(on_w[i]);
              const P t_i = broadcast(on_v[i]);
              const P x_i = broadcast(in_sums[i]);
              MATSTACK_UNROLL
              for (int j = 0; j < Vectors; ++j) {
                const P entries = sub_product(
                    sub_product(row.vector(0, j * kLanes<T>), u_i, w_j[j]), t_i, v_j[j]);
                row.set_vector(0, j * kLanes<T>, entries);
                totals[j] = add_product(totals[j], x_i, entries);
              }
            }
            MATSTACK_UNROLL
            for (int j = 0; j < Vectors; ++j) sums.set_vector(0, first + j * kLanes<T>, totals[j]);
          });
    }
  }

  /// The left reflector's weights, and the next column's products with the others.
  PaddedMatrix<T> work_;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
