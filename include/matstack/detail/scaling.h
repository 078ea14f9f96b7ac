// Whole-tile scaling by powers of two, and the marking of failed matrices.
#pragma once

#include "matstack/detail/range.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr int kStatusNoConvergence = -1;
inline constexpr int kStatusNonFinite = -2;

/// Folds `measure` of every element with `combine`, for which `identity` changes nothing.
template <AnyTeam Team, class T, class Measure, class Combine>
MATSTACK_INLINE RealOf<T> fold(const Team& team, Tile<T> tile, RealOf<T> identity, Measure measure,
                               Combine combine) {
  RealOf<T> total = identity;
  for_each(team, tile.rows, [&](int i) {
    RealOf<T> in_row = identity;  // Separate chains overlap in the pipeline.
    for (int j = 0; j < tile.cols; ++j) in_row = combine(in_row, measure(tile(i, j)));
    total = combine(total, in_row);
  });
  return team.reduce(total, combine);
}

/// Of any real or imaginary part. NaN is ignored.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> largest_magnitude(const Team& team, Tile<T> tile) {
  using V = RealOf<T>;
  return fold(
      team, tile, V(0), [](T x) { return abs_max(x); }, [](V x, V y) { return max(x, y); });
}

template <AnyTeam Team, class T>
MATSTACK_HD MaskOf<RealOf<T>> has_nan(const Team& team, Tile<T> tile) {
  using V = RealOf<T>;
  return is_nan(fold(
      team, tile, V(0), [](T x) { return abs1(x); }, [](V x, V y) { return x + y; }));
}

/// Zero for a finite number, and otherwise NaN.
template <class T>
MATSTACK_INLINE RealOf<T> finite_probe(T x) {
  using V = RealOf<T>;
  return kIsComplex<T> ? real(x) * V(0) + imag(x) * V(0) : real(x) * V(0);
}

template <AnyTeam Team, class T>
MATSTACK_INLINE MaskOf<RealOf<T>> has_non_finite(const Team& team, Tile<T> tile) {
  using V = RealOf<T>;
  return is_nan(fold(
      team, tile, V(0), [](T x) { return finite_probe(x); }, [](V x, V y) { return x + y; }));
}

/// Multiplies by 2^exponent.
template <AnyTeam Team, class T>
MATSTACK_INLINE void rescale(const Team& team, Tile<T> tile, RealOf<T> exponent) {
  if (!team.any_of(!is_zero(exponent))) return;
  for_each(team, tile,
           [&](int i, int j) { tile(i, j) = times_power_of_two(tile(i, j), exponent); });
}

/// The same, on and above the diagonal.
template <AnyTeam Team, class T>
MATSTACK_INLINE void rescale_upper(const Team& team, Tile<T> tile, RealOf<T> exponent) {
  if (!team.any_of(!is_zero(exponent))) return;
  for_each(team, tile, [&](int i, int j) {
    if (j >= i) tile(i, j) = times_power_of_two(tile(i, j), exponent);
  });
}

/// For elimination: the exponent to scale by, which is 0 unless the matrix is huge or tiny.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> safe_exponent(const Team& team, Tile<T> tile,
                                        ScalarOf<RealOf<T>> limit = kExtreme<RealOf<T>>) {
  using V = RealOf<T>;
  const V largest = largest_magnitude(team, tile);
  if (!team.any_of(is_extreme(largest, limit))) return V(0);
  const V smallest = fold(
      team, tile, largest, [&](T x) { return select(is_zero(x), largest, abs_max(x)); },
      [](V x, V y) { return min(x, y); });
  // An infinity leaves no range to protect, and scaling would only flush its finite neighbours.
  const auto wanted = is_extreme(largest, limit) & (largest < V(Limits<V>::infinity));
  return select(wanted, centring_exponent(largest, smallest, limit), V(0));
}

/// Scales by safe_exponent(), and returns it.
template <AnyTeam Team, class T>
MATSTACK_INLINE RealOf<T> equilibrate(const Team& team, Tile<T> tile,
                                      ScalarOf<RealOf<T>> limit = kExtreme<RealOf<T>>) {
  const RealOf<T> exponent = safe_exponent(team, tile, limit);
  rescale(team, tile, exponent);
  return exponent;
}

/// What every factorisation keeps beside its tiles.
template <class V>
struct Normalised {
  /// The matrix was multiplied by 2^exponent.
  V exponent;
  V status;
};

/// Takes `largest` into [1, 2). That is two steps, since a subnormal's reciprocal overflows.
template <class V>
class Normaliser {
 public:
  MATSTACK_INLINE explicit Normaliser(V largest)
      : coarse_(unit_exponent(largest)),
        fine_(select(largest > V(0), unit_exponent(largest * power_of_two(coarse_)), V(0))) {}

  template <class T>
  [[nodiscard]] MATSTACK_INLINE T apply(T x) const {
    return x * power_of_two(coarse_) * power_of_two(fine_);
  }
  [[nodiscard]] MATSTACK_INLINE V exponent() const { return coarse_ + fine_; }

 private:
  V coarse_;
  V fine_;
};

/// For iterations, which square their data: takes the largest magnitude to about 1. A matrix that
/// is not finite fails, and is zeroed so that it converges at once.
template <AnyTeam Team, class T>
MATSTACK_HD Normalised<RealOf<T>> normalise(const Team& team, Tile<T> tile) {
  using V = RealOf<T>;
  const auto failed = has_non_finite(team, tile);
  const Normaliser<V> normaliser(largest_magnitude(team, tile));
  for_each(team, tile, [&](int i, int j) {
    tile(i, j) = select(failed, constant<T>(0), normaliser.apply(tile(i, j)));
  });
  return {normaliser.exponent(), select(failed, V(kStatusNonFinite), V(0))};
}

/// The earlier of two statuses that is a failure.
template <class V>
MATSTACK_INLINE V first_failure(V earlier, V later) {
  return select(is_zero(earlier), later, earlier);
}

/// Fills a failed matrix's result with NaN.
template <AnyTeam Team, class T>
MATSTACK_INLINE void blank_if_failed(const Team& team, Tile<T> result, RealOf<T> status) {
  const auto failed = !is_zero(status);
  if (!team.any_of(failed)) return;
  for_each(team, result,
           [&](int i, int j) { result(i, j) = select(failed, not_a_number<T>(), result(i, j)); });
}

/// The last step of every algorithm: multiplies a result by 2^exponent, or blanks it.
template <AnyTeam Team, class T>
MATSTACK_INLINE void finish_result(const Team& team, Tile<T> result, RealOf<T> exponent,
                                   RealOf<T> status) {
  rescale(team, result, exponent);
  blank_if_failed(team, result, status);
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
