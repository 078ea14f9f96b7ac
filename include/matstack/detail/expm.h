// The matrix exponential, by scaling and squaring.
//
// As in Al-Mohy and Higham (2009), the scale comes from the norm of a power, which for a non-normal
// matrix is far below the norm's power. Their Padé quotient gives way to a Taylor polynomial of the
// same backward error, summed by Paterson and Stockmeyer's method, so nothing is pivoted. In place
// of their special case for triangles, the ones on the diagonal are kept apart while squaring.
#pragma once

#include "matstack/detail/rotation.h"
#include "matstack/detail/square_product.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// While an element on the diagonal is near 1, only its excess over 1 is stored. Otherwise a matrix
/// with one large entry would be scaled until its small ones were lost beside that 1.
template <class T>
struct KeptOnes {
  using V = RealOf<T>;

  /// Element (i, j) of the square, from that of the stored matrix's own square.
  MATSTACK_INLINE static T squared(T product, T stored, V row_one, V col_one) {
    return product + stored * (row_one + col_one);
  }

  /// Adds the 1 for good to an element that is on its way to 0.
  MATSTACK_INLINE static void release(T& stored, V& one) {
    const V moved = select(real(stored) < V(-0.5), one, V(0));
    stored = stored + T(moved);
    one = one - moved;
  }
};

/// The least whole number that is not below x / 4, for a whole x.
template <class V>
MATSTACK_INLINE V quarter_rounded_up(V x) {
  return half_exponent(x * V(0.5) + V(0.75));
}

/// The polynomial for eˣ - 1, which is summed three terms at a time from the highest.
template <class V>
class TaylorStep {
 public:
  using S = ScalarOf<V>;
  static constexpr int kDegree = sizeof(S) == 4 ? 12 : 18;

  /// The halvings after which the backward error is below a rounding, from the sum of the squares
  /// of a². Odd powers cost one factor of the norm, which is what that error is relative to.
  MATSTACK_INLINE static V halvings(V sum_of_squares) {
    constexpr S kReach = sizeof(S) == 4 ? 1.46 : 1.09;
    const V excess = sum_of_squares * V(1 / (kReach * kReach * kReach * kReach));
    return max(V(0), quarter_rounded_up(exponent_of(excess) + V(1)));
  }

  /// The halvings that let that sum be formed at all.
  MATSTACK_INLINE static V early_halvings(V largest) {
    constexpr int kLargestExponent = Limits<V>::max_exponent / 16;
    return max(V(0), exponent_of(largest) - V(kLargestExponent));
  }

  /// For the terms of this degree and the next two, divided by the first one's coefficient.
  MATSTACK_INLINE explicit TaylorStep(int degree)
      : one_(degree > 0 ? 1 : 0),
        first_(reciprocal(static_cast<S>(degree + 1))),
        second_(reciprocal(static_cast<S>((degree + 1) * (degree + 2)))),
        third_(reciprocal(static_cast<S>((degree + 1) * (degree + 2) * (degree + 3)))) {}

  /// `rest` is an element of a³ times the step before.
  template <class T>
  MATSTACK_INLINE T operator()(bool on_diagonal, T a, T square, T rest) const {
    return rest * V(third_) + square * V(second_) + a * V(first_) +
           constant<T>(on_diagonal ? one_ : 0);
  }

 private:
  S one_;
  S first_;
  S second_;
  S third_;
};

template <class T>
struct Expm {
  using V = RealOf<T>;

  /// These are all square. The matrix in `a` is destroyed.
  Tile<T> a;
  Tile<T> square;
  Tile<T> cube;
  Tile<T> product;
  Tile<T> result;
  VectorView<V> ones;

  /// Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE V exponentiate(const Team& team) const {
    V status(0);
    const V squarings = scale_down(team, status);
    sum_polynomial(team);
    square_repeatedly(team, squarings);
    blank_if_failed(team, result, status);
    return status;
  }

 private:
  /// Also leaves the square. Returns the count of halvings.
  template <AnyTeam Team>
  MATSTACK_INLINE V scale_down(const Team& team, V& status) const {
    V early(0);
    V sum(0);
    MATSTACK_NO_UNROLL
    for (int attempt = 0; attempt < 2; ++attempt) {
      multiply_by_blocks(team, square, a, a);
      sum = fold(
          team, square, V(0), [](T x) { return abs2(x); }, [](V x, V y) { return x + y; });
      const auto overflowed = !(sum < V(Limits<V>::infinity));
      if (!team.any_of(overflowed)) break;
      const auto failed = has_non_finite(team, a);
      status = select(failed, V(kStatusNonFinite), V(0));
      const V needed = TaylorStep<V>::early_halvings(largest_magnitude(team, a));
      early = select(overflowed & !failed, needed, V(0));
      for_each(team, a, [&](int i, int j) {
        a(i, j) = select(failed, constant<T>(0), a(i, j) * power_of_two(-early));
      });
    }
    const V halvings = TaylorStep<V>::halvings(sum);
    const V scale = power_of_two(-halvings);
    for_each(team, a, [&](int i, int j) {
      a(i, j) = a(i, j) * scale;
      square(i, j) = square(i, j) * (scale * scale);
    });
    return early + halvings;
  }

  template <AnyTeam Team>
  MATSTACK_INLINE void sum_polynomial(const Team& team) const {
    constexpr int kHighest = TaylorStep<V>::kDegree - 3;
    MATSTACK_NO_UNROLL
    for (int degree = kHighest; degree >= 0; degree -= 3) {
      const bool is_first = degree == kHighest;
      const Tile<T> rest = is_first ? cube : product;
      multiply_by_blocks(team, rest, is_first ? a : cube, is_first ? square : result);
      const TaylorStep<V> step(degree);
      for_each(team, a, [&](int i, int j) {
        result(i, j) = step(i == j, a(i, j), square(i, j), rest(i, j));
      });
    }
  }

  template <AnyTeam Team>
  MATSTACK_INLINE void square_repeatedly(const Team& team, V count) const {
    for_each(team, ones.size, [&](int i) { ones[i] = V(1); });
    for (; team.any_of(count > V(0)); count = count - V(1)) {
      const auto active = count > V(0);
      for_each(team, ones.size, [&](int i) { KeptOnes<T>::release(result(i, i), ones[i]); });
      multiply_by_blocks(team, product, result, result);
      for_each(team, result, [&](int i, int j) {
        const T next = KeptOnes<T>::squared(product(i, j), result(i, j), ones[i], ones[j]);
        result(i, j) = select(active, next, result(i, j));
      });
    }
    for_each(team, ones.size, [&](int i) { result(i, i) = result(i, i) + T(ones[i]); });
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
