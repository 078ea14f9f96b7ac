// Square roots, logarithms and powers of complex upper triangles, such as Schur forms.
//
// The root is Björck and Hammarling's (1983). The others take roots until the triangle is near the
// identity, and sum a Padé approximant there, as in Al-Mohy and Higham (2012) and Higham and Lin
// (2011). Here one continued fraction serves both, and the diagonal's distance from 1 is carried
// through every root and square, so it need not be computed afresh. Nothing divides by a difference
// of eigenvalues, so repeated and defective ones are no special case.
#pragma once

#include "matstack/detail/expm.h"
#include "matstack/detail/products.h"
#include "matstack/detail/scalar_functions.h"
#include "matstack/detail/two_by_two.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

enum class ByTriangle { multiply, divide };

/// w = u·w or u⁻¹·w, as by BLAS's trmm and trsm, for a `w` with zeros below its diagonal. Only u's
/// upper triangle is read. A team may have an overload of its own.
template <ByTriangle How, AnyTeam Team, class T>
MATSTACK_HD void apply_triangle(const Team& team, Tile<T> u, Tile<T> w) {
  constexpr bool kDivides = How == ByTriangle::divide;
  for_each_block<T>(team, w.cols, [&](int first, MATSTACK_ANY_WIDTH width) {
    constexpr int J = decltype(width)::value;
    const int end = first + J;
    for (int step = 0; step < end; ++step) {
      const int i = kDivides ? end - 1 - step : step;
      T sums[J];
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) sums[j] = kDivides ? w(i, first + j) : u(i, i) * w(i, first + j);
      for (int k = i + 1; k < end; ++k) {
        const T factor = u(i, k);
        MATSTACK_UNROLL
        for (int j = 0; j < J; ++j) {
          sums[j] = accumulate < kDivides ? Update::subtract
                                          : Update::add > (sums[j], factor, w(k, first + j));
        }
      }
      const Divisor<T> pivot(u(i, i));
      MATSTACK_UNROLL
      for (int j = 0; j < J; ++j) w(i, first + j) = kDivides ? pivot.divide(sums[j]) : sums[j];
    }
  });
}

/// An element of a root, from what is left of the square's and the sum of two diagonal roots. Sets
/// `stuck` to 1 where a defective zero eigenvalue leaves no root.
template <class C>
MATSTACK_INLINE C root_element(C rest, C sum, RealOf<C>& stuck) {
  const auto singular = is_zero(sum);
  stuck = select(singular & !is_zero(rest), RealOf<C>(1), stuck);
  return Divisor<C>(select(singular, constant<C>(1), sum)).divide(rest);
}

/// Completes a root whose diagonal is in place, one superdiagonal at a time. Returns 1 where there
/// is none. A team may have an overload of its own.
template <AnyTeam Team, class C>
MATSTACK_HD RealOf<C> complete_root(const Team& team, Tile<C> t, MaskOf<RealOf<C>> active) {
  RealOf<C> stuck(0);
  for (int distance = 1; distance < t.rows; ++distance) {
    for_each(team, t.rows - distance, [&](int i) {
      const int j = i + distance;
      C rest = t(i, j);
      for (int k = i + 1; k < j; ++k) rest = sub_product(rest, t(i, k), t(k, j));
      t(i, j) = select(active, root_element(rest, t(i, i) + t(j, j), stuck), t(i, j));
    });
  }
  return team_max(team, stuck);
}

/// The function is 2^-exponent times the result, plus `shift` times the identity. That is added
/// last, so that its size does not magnify the rounding of a change of basis.
template <class V>
struct FunctionOutcome {
  V exponent;
  V shift;
  V status;
};

/// Takes the triangle `t` to its function in `result`.
template <class V>
struct TriangularFunction {
  using C = Complex<V>;
  using Mask = MaskOf<V>;

  /// Of these two only the upper triangles are used, and both are destroyed.
  Tile<C> t;
  Tile<C> spare;
  Tile<C> result;
  /// The diagonal of t, less 1.
  VectorView<C> excess;
  VectorView<V> ones;

  /// `given` describes `t`. A matrix that `was_real` needs a real result. `p` is the same in every
  /// lane.
  template <AnyTeam Team>
  MATSTACK_INLINE FunctionOutcome<V> evaluate(const Team& team, MatrixFunction function, V p,
                                              Normalised<V> given, bool was_real) const {
    const bool is_root = function == MatrixFunction::square_root;
    const bool is_power = function == MatrixFunction::power;
    const bool by_products = is_power && team.any_of(is_whole(p));
    const Spectrum spectrum = survey(team);
    Mask undefined = V(0) > V(0);
    if (was_real && !by_products) undefined = spectrum.has_negative;
    if (by_products ? any(p < V(0)) : !is_root) undefined = undefined | spectrum.has_zero;
    V status = first_failure(given.status, select(undefined, V(kStatusNoPrincipalValue), V(0)));

    // Scaling no further than brings the nearest eigenvalue to 1 lets no logarithm cancel.
    V exponent = max(V(0), given.exponent - spectrum.most - V(1)) +
                 min(V(0), given.exponent - spectrum.least);
    if (is_root) exponent = V(2) * half_exponent(given.exponent);
    if (by_products) exponent = V(0);
    start(team, exponent - given.exponent, !is_zero(status));

    if (by_products) {
      raise_to_whole_power(team, least_index(p));
      return {V(0), V(0), status};
    }
    const V roots = take_roots(team, is_root, status);
    if (is_root) {
      for_upper(team, [&](int i, int j) { result(i, j) = t(i, j); });
      return {exponent * V(0.5), V(0), status};
    }
    // A large power is a power of at most 1, squared some more times.
    const V halvings = is_power ? max(V(0), exponent_of(p) + V(1)) : V(0);
    sum_fraction(team, is_power, is_power ? p * power_of_two(-halvings) : V(0));
    if (!is_power) {
      rescale(team, result, roots);
      return {V(0), -exponent * V(kLogOfTwo<V>), status};
    }
    const WideNumber<V> scale = wide_power(-exponent, V(0), p);
    square_repeatedly(team, roots + halvings, scale.factor);
    return {-scale.exponent, V(0), status};
  }

 private:
  /// The approximant's error is below a rounding within this distance of the identity.
  static constexpr int kDegree = sizeof(ScalarOf<V>) == 4 ? 4 : 7;
  static constexpr ScalarOf<V> kReach = sizeof(ScalarOf<V>) == 4 ? 0.375 : 0.25;

  struct Spectrum {
    Mask has_zero;
    Mask has_negative;
    /// The exponents of the smallest and the largest eigenvalue.
    V least;
    V most;
  };

  template <AnyTeam Team, class Body>
  MATSTACK_INLINE void for_upper(const Team& team, Body body) const {
    for_each(team, t.cols, [&](int j) {
      for (int i = 0; i <= j; ++i) body(i, j);
    });
  }

  template <AnyTeam Team>
  MATSTACK_INLINE Spectrum survey(const Team& team) const {
    V smallest(Limits<V>::infinity);
    V largest(0);
    V lowest(0);
    for_each(team, t.rows, [&](int i) {
      const C value = t(i, i);
      smallest = min(smallest, abs_max(value));
      largest = max(largest, abs_max(value));
      lowest = select(is_zero(value.im), min(lowest, value.re), lowest);
    });
    smallest = team_min(team, smallest);
    return {is_zero(smallest), team_min(team, lowest) < V(0), exponent_of(smallest),
            exponent_of(team_max(team, largest))};
  }

  /// A matrix that has failed becomes the identity, which takes no steps.
  template <AnyTeam Team>
  MATSTACK_INLINE void start(const Team& team, V exponent, Mask failed) const {
    rescale_upper(team, t, exponent);
    for_each(team, result, [&](int i, int j) {
      const C unit = constant<C>(i == j ? 1 : 0);
      result(i, j) = unit;
      if (j >= i) t(i, j) = select(failed, unit, t(i, j));
      if (j == i) excess[i] = t(i, i) - unit;
    });
  }

  /// The largest sum along a row of t - I, which is infinite if anything has overflowed.
  template <AnyTeam Team>
  MATSTACK_INLINE V distance_from_identity(const Team& team) const {
    const V infinity(Limits<V>::infinity);
    V largest(0);
    for_each(team, t.rows, [&](int i) {
      V sum = abs1(excess[i]);
      for (int j = i + 1; j < t.cols; ++j) sum = sum + abs1(t(i, j));
      largest = max(largest, min(infinity, sum));
    });
    return team_max(team, largest);
  }

  /// Takes one, or as many as bring `t` within reach. Returns how many.
  template <AnyTeam Team>
  MATSTACK_INLINE V take_roots(const Team& team, bool just_one, V& status) const {
    constexpr int kMost = 2 * Limits<V>::max_exponent;
    V count(0);
    Mask active = is_zero(status);
    for (int round = 0; round <= (just_one ? 0 : kMost); ++round) {
      if (!just_one) {
        const V distance = distance_from_identity(team);
        const Mask hopeless = (distance == V(Limits<V>::infinity)) | (count == V(kMost));
        status = first_failure(status, select(hopeless, V(kStatusNoConvergence), V(0)));
        active = is_zero(status) & (distance > V(kReach));
      }
      if (!team.any_of(active)) break;
      for_each(team, t.rows, [&](int i) {
        const C root = complex_sqrt(t(i, i));
        excess[i] = select(active, Divisor<C>(root + constant<C>(1)).divide(excess[i]), excess[i]);
        t(i, i) = select(active, root, t(i, i));
      });
      const Mask stuck = active & (complete_root(team, t, active) > V(0));
      status = first_failure(status, select(stuck, V(kStatusNoPrincipalValue), V(0)));
      count = count + select(active, V(1), V(0));
    }
    return count;
  }

  /// Finds tᶠ - I from its continued fraction. Divided by f, that is log t in the limit f = 0.
  template <AnyTeam Team>
  MATSTACK_INLINE void sum_fraction(const Team& team, bool is_power, V f) const {
    MATSTACK_NO_UNROLL
    for (int level = 2 * kDegree; level > 0; --level) {
      const V half = index_lane<V>(level / 2);
      V weight = level % 2 == 0 ? (half - f) / index_lane<V>(2 * level - 2)
                                : (half + f) / index_lane<V>(2 * level);
      if (level == 1) weight = is_power ? f : V(1);
      for_upper(team, [&](int i, int j) {
        spare(i, j) = i == j ? result(i, j) + constant<C>(1) : result(i, j);
        result(i, j) = (i == j ? excess[i] : t(i, j)) * weight;
      });
      if (level < 2 * kDegree) apply_triangle<ByTriangle::divide>(team, spare, result);
    }
  }

  /// Squares I + result, and multiplies by `factor` at the end.
  template <AnyTeam Team>
  MATSTACK_INLINE void square_repeatedly(const Team& team, V count, V factor) const {
    for_each(team, ones.size, [&](int i) { ones[i] = V(1); });
    for (; team.any_of(count > V(0)); count = count - V(1)) {
      const Mask active = count > V(0);
      for_each(team, ones.size, [&](int i) { KeptOnes<C>::release(result(i, i), ones[i]); });
      multiply_by_itself(team);
      for_upper(team, [&](int i, int j) {
        const C next = KeptOnes<C>::squared(result(i, j), spare(i, j), ones[i], ones[j]);
        result(i, j) = select(active, next, spare(i, j));
      });
    }
    // A square that was taken on behalf of another lane may have overflowed into the zeros.
    for_each(team, result, [&](int i, int j) {
      const C element = i == j ? result(i, j) + C(ones[i]) : result(i, j);
      result(i, j) = j >= i ? element * factor : constant<C>(0);
    });
  }

  /// Leaves the old result in `spare`.
  template <AnyTeam Team>
  MATSTACK_INLINE void multiply_by_itself(const Team& team) const {
    for_each(team, result, [&](int i, int j) {
      if (j >= i) spare(i, j) = result(i, j);
    });
    apply_triangle<ByTriangle::multiply>(team, spare, result);
  }

  template <AnyTeam Team>
  MATSTACK_INLINE void raise_to_whole_power(const Team& team, int p) const {
    const int size = p < 0 ? -p : p;
    int highest = 1;
    while (highest <= size / 2) highest *= 2;
    for (int bit = highest; bit > 0; bit /= 2) {
      if (bit < highest) multiply_by_itself(team);
      if ((size & bit) != 0 && p > 0) apply_triangle<ByTriangle::multiply>(team, t, result);
      if ((size & bit) != 0 && p < 0) apply_triangle<ByTriangle::divide>(team, t, result);
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
