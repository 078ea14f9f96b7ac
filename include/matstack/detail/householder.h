// Householder reflectors H = I - tau·v·vᴴ, stored as LAPACK does: v[0] is 1 and is not kept.
#pragma once

#include "matstack/detail/products.h"
#include "matstack/detail/scaling.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
struct Reflection {
  T tau;
  /// Hᴴ·x is beta times the first unit vector.
  RealOf<T> beta;
};

template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> sum_of_squares(const Team& team, VectorView<T> x) {
  RealOf<T> sum(0);
  for_each(team, x.size, [&](int i) { sum = sum + abs2(x[i]); });
  return team_sum(team, sum);
}

/// Whether a tail that is too small to square is dropped, or matters to a graded matrix.
enum class Tail { negligible, graded };

/// Whether a vector with this sum of squares must be scaled before its reflector is made.
template <class V>
MATSTACK_INLINE MaskOf<V> is_unsafe_square(V square) {
  constexpr auto kSafeSquare = kPowerOfTwo<ScalarOf<V>, Limits<V>::max_exponent * 3 / 4>;
  return (square < V(1 / kSafeSquare)) | (square > V(kSafeSquare));
}

template <class T>
struct ReflectionAndShrink : Reflection<T> {
  /// Turns the tail of x into that of v.
  T shrink;
};

/// For an x that starts with `alpha`, and whose squares sum to `square`. It is the identity where x
/// is `done` already.
template <class T>
MATSTACK_INLINE ReflectionAndShrink<T> reflection_of(T alpha, RealOf<T> square,
                                                     MaskOf<RealOf<T>> done) {
  const RealOf<T> beta =
      select(done, real(alpha), -with_sign_of(sqrt_in_range(square), real(alpha)));
  const T gap = alpha - T(beta);
  T tau;
  T shrink;
  if constexpr (kIsComplex<T>) {
    tau = {quotient_in_range(-gap.re, beta), quotient_in_range(-gap.im, beta)};
    shrink = conj(gap) * reciprocal(abs2(gap));
  } else {
    tau = quotient_in_range(-gap, beta);
    shrink = reciprocal(gap);
  }
  return {{select(done, constant<T>(0), tau), beta}, select(done, constant<T>(0), shrink)};
}

/// Replaces all but the first element of `x` with v. The first is left meaningless. This is
/// LAPACK's larfg, but it sums plain squares, and scales only if that sum is near the end of the
/// range.
template <Tail SmallTail = Tail::negligible, AnyTeam Team, class T>
MATSTACK_HD Reflection<T> make_reflector(const Team& team, VectorView<T> x) {
  using V = RealOf<T>;
  const VectorView<T> tail = x.from(1);
  V tail_square = sum_of_squares(team, tail);
  V square = abs2(x[0]) + tail_square;
  V unscale(1);
  const auto unsafe = is_unsafe_square(square);
  if (team.any_of(unsafe)) {
    const V exponent = select(unsafe, unit_exponent(largest_magnitude(team, x.as_column())), V(0));
    unscale = power_of_two(-exponent);
    for_each(team, x.size, [&](int i) { x[i] = x[i] * power_of_two(exponent); });
    tail_square = select(unsafe, sum_of_squares(team, tail), tail_square);
    square = select(unsafe, abs2(x[0]) + tail_square, square);
  }

  const T alpha = x[0];
  auto done = is_zero(tail_square) & is_zero(imag(alpha));
  if (SmallTail == Tail::graded && team.any_of(done))
    done = done & is_zero(largest_magnitude(team, tail.as_column()));
  const ReflectionAndShrink<T> made = reflection_of(alpha, square, done);
  for_each(team, tail.size, [&](int i) { tail[i] = tail[i] * made.shrink; });
  return {made.tau, made.beta * unscale};
}

/// c = (I - tau·v·vᴴ)·c, as by larf. Pass conj(tau) to apply Hᴴ.
template <AnyTeam Team, class T>
MATSTACK_HD void reflect(const Team& team, VectorView<T> v, T tau, Tile<T> c) {
  for_each_block<T>(team, c.cols, [&](int first, MATSTACK_ANY_WIDTH width) {
    constexpr int J = decltype(width)::value;
    T* const top = &c(0, first);
    T weights[J];
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) weights[j] = top[j * c.col_stride];
    T* row = top;
    for (int i = 1; i < v.size; ++i) {
      row += c.row_stride;
      const T factor = conj(v[i]);
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) {
        weights[j] = add_product(weights[j], factor, row[j * c.col_stride]);
      }
    }
    MATSTACK_UNROLL
    for (int j = 0; j < J; ++j) {
      weights[j] = weights[j] * tau;
      top[j * c.col_stride] = top[j * c.col_stride] - weights[j];
    }
    if constexpr (J == 1) {
      const VectorView<T> column = c.col(first);
      read_then_write(
          1, v.size, [&](int i) { return sub_product(column[i], v[i], weights[0]); },
          [&](int i, T value) { column[i] = value; });
    } else {
      row = top;
      for (int i = 1; i < v.size; ++i) {
        row += c.row_stride;
        const T factor = v[i];
        MATSTACK_UNROLL
        for (int j = 0; j < J; ++j) {
          row[j * c.col_stride] = sub_product(row[j * c.col_stride], factor, weights[j]);
        }
      }
    }
  });
}

/// Turns the reflectors below the diagonal of `q` into their product, in place, as org2r does.
/// Columns beyond the last reflector complete the basis.
template <AnyTeam Team, class T>
MATSTACK_HD void expand_reflectors(const Team& team, Tile<T> q, VectorView<T> taus) {
  const int count = taus.size;
  for_each(team, q.from(0, count),
           [&](int i, int j) { q(i, count + j) = constant<T>(i == count + j ? 1 : 0); });
  for_steps(team, count, [&](int step) {
    const int k = count - 1 - step;
    const T tau = taus[k];
    const VectorView<T> column = q.col(k);
    reflect(team, column.from(k), tau, q.from(k, k + 1));
    for_each(team, column.size, [&](int i) {
      if (i > k) {
        column[i] = column[i] * -tau;
      } else {
        column[i] = i == k ? constant<T>(1) - tau : constant<T>(0);
      }
    });
  });
}

/// The same for a square `q`, from reflectors below the first subdiagonal of `stored`, as the
/// two-sided reductions leave them. The two tiles may be one.
template <AnyTeam Team, class T>
MATSTACK_HD void expand_shifted_reflectors(const Team& team, Tile<T> q, Tile<T> stored,
                                           VectorView<T> taus) {
  for_each(team, q.rows, [&](int i) {
    for (int j = i - 1; j > 0; --j) q(i, j) = stored(i, j - 1);
    q(i, 0) = q(0, i) = constant<T>(i == 0 ? 1 : 0);
  });
  expand_reflectors(team, q.from(1, 1), taus.head(q.rows - 1));
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
