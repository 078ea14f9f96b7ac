#include "cpu/per_core/householder.h"

#include "cpu/per_core/products.h"
#include "cpu/per_core/transfer.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

/// Sets `tail` to `scale` times what lies beyond column `first` of x, and returns its square.
template <class T>
MATSTACK_INLINE RealOf<T> take_tail(PaddedMatrix<T> tail, PaddedMatrix<T> x, int first,
                                    RealOf<T> scale) {
  using V = Pack<RealOf<T>>;
  V sum(0);
  for (int j = vector_start<T>(first); j < x.cols; j += kLanes<T>) {
    const auto beyond = column_numbers<T>(j) > index_lane<V>(first);
    const Packed<T> entries = select(beyond, x.vector(0, j) * V(scale), constant<Packed<T>>(0));
    tail.set_vector(0, j, entries);
    sum = sum + abs2(entries);
  }
  return sum_of_lanes(sum)[0];
}

}  // namespace

template <class T>
Reflection<T> make_reflector(PaddedMatrix<T> v, PaddedMatrix<T> x, int first) {
  using S = RealOf<T>;
  using P = Packed<T>;
  constexpr S kSafeSquare = kPowerOfTwo<S, Limits<S>::max_exponent * 3 / 4>;
  const int start = vector_start<T>(first);
  T alpha = x(0, first);
  S tail_square = take_tail(v, x, first, S{1});
  S unscale = 1;
  if (const S square = abs2(alpha) + tail_square;
      square < 1 / kSafeSquare || square > kSafeSquare) {
    const S largest = largest_magnitude(AllLanes{}, v.from(0, start).tile())[0];
    const S exponent = unit_exponent(max(largest, abs_max(alpha)));
    unscale = power_of_two(-exponent);
    alpha = alpha * power_of_two(exponent);
    tail_square = take_tail(v, v, first, power_of_two(exponent));
  }

  Reflection<T> reflection{constant<T>(0), real(alpha) * unscale};
  T shrink = constant<T>(0);
  if (tail_square != 0 || imag(alpha) != 0) {
    const S beta = -with_sign_of(sqrt(abs2(alpha) + tail_square), real(alpha));
    const T gap = alpha - T(beta);
    shrink = kIsComplex<T> ? conj(gap) * reciprocal(abs2(gap)) : T(reciprocal(real(gap)));
    reflection = {-gap / beta, beta * unscale};
  }
  clear(v.head(1, start));
  for (int j = start; j < v.cols; j += kLanes<T>) {
    const auto leading = column_numbers<T>(j) == index_lane<RealOf<P>>(first);
    v.set_vector(0, j, select(leading, constant<P>(1), v.vector(0, j) * broadcast(shrink)));
  }
  return reflection;
}

template <class T>
void reflect_rows(PaddedMatrix<T> v, int first, T tau, PaddedMatrix<T> c) {
  using P = Packed<T>;
  const int start = vector_start<T>(first);
  for_each_rows<4>(0, c.rows, [=]<int Rows>(int top, Width<Rows>) {
    P weights[Rows] = {};
    for (int j = start; j < c.cols; j += kLanes<T>) {
      const P factor = conj(v.vector(0, j));
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i)
        weights[i] = add_product(weights[i], factor, c.vector(top + i, j));
    }
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) weights[i] = sum_of_lanes(weights[i]) * broadcast(tau);
    for (int j = start; j < c.cols; j += kLanes<T>) {
      const P factor = v.vector(0, j);
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        c.set_vector(top + i, j, sub_product(c.vector(top + i, j), factor, weights[i]));
      }
    }
  });
}

template <class T>
void reflect_columns(PaddedMatrix<T> v, T tau, PaddedMatrix<T> c) {
  using P = Packed<T>;
  for_each_vectors<T, 4>(0, c.cols, [=]<int Vectors>(int first, Width<Vectors>) {
    const PaddedMatrix<T> strip = c.from(0, first);
    P weights[Vectors] = {};
    for (int i = 0; i < c.rows; ++i) {
      const P factor = conj(broadcast(v(0, i)));
      MATSTACK_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        weights[j] = add_product(weights[j], factor, strip.vector(i, j * kLanes<T>));
      }
    }
    MATSTACK_UNROLL
    for (int j = 0; j < Vectors; ++j) weights[j] = weights[j] * broadcast(tau);
    // Upwards, since the last rows are the likeliest to be in the nearest cache still.
    for (int i = c.rows - 1; i >= 0; --i) {
      const P factor = broadcast(v(0, i));
      MATSTACK_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        const P entries = strip.vector(i, j * kLanes<T>);
        strip.set_vector(i, j * kLanes<T>, sub_product(entries, factor, weights[j]));
      }
    }
  });
}

// The panel is I - V·T·Vᴴ, where T⁻¹ is the upper triangle of Vᴴ·V with 1/tau on its diagonal. So T
// is applied by substitution, and never formed as larft forms it. This is the UT transform of
// Joffrain, Low, Quintana-Ortí, van de Geijn and Van Zee (2006).
template <class T>
void BlockReflector<T>::apply_panel(const Reflectors<T>& q, int first, bool adjoint,
                                    PaddedMatrix<T> c) const {
  const int count = min(kPanel<T>, q.vectors.rows - first);
  const PaddedMatrix<T> rows = q.vectors.from(first, first + q.shift);
  const PaddedMatrix<T> columns = columns_.head(rows.cols, count);
  const PaddedMatrix<T> overlaps = overlaps_.head(count, count);
  const PaddedMatrix<T> weights = weights_.head(count, c.cols);
  const PaddedMatrix<T> reached = c.from(first + q.shift, 0);
  transpose(columns, rows);
  clear(overlaps);
  clear(weights);
  subtract_product(overlaps, rows.strided().conjugated(), columns);
  subtract_product(weights, rows.strided().conjugated(), reached);
  for (int k = 0; k < count; ++k) {
    overlaps.set(k, k, adjoint ? -conj(q.taus[first + k]) : -q.taus[first + k]);
  }
  if (adjoint) {
    solve_lower(overlaps.strided(), DiagonalKind::reciprocals, weights);
  } else {
    solve_upper(overlaps.strided(), DiagonalKind::reciprocals, weights);
  }
  subtract_product(reached, columns.strided(), weights);
}

#define MATSTACK_INSTANTIATE(T)                                                 \
  template Reflection<T> make_reflector(PaddedMatrix<T>, PaddedMatrix<T>, int); \
  template void reflect_rows(PaddedMatrix<T>, int, T, PaddedMatrix<T>);         \
  template void reflect_columns(PaddedMatrix<T>, T, PaddedMatrix<T>);           \
  template class BlockReflector<T>;
MATSTACK_FOR_EACH_ELEMENT(MATSTACK_INSTANTIATE)

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
