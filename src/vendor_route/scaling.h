// Brings matrices into a range that is safe for the vendors' routines, and finds those that are
// not finite on the way. LAPACK's drivers use lange and lascl, but powers of two round nothing.
#pragma once

#include <cassert>

#include "matstack/detail/range.h"
#include "vendor_route/outcomes.h"

namespace matstack::detail::vendor_route {

/// A power of two for each column of each matrix. Sums stay lazy, so that undoing several
/// scalings is one step, which overflows only if the result does.
template <class Real>
class Exponents {
 public:
  /// All zero.
  Exponents() = default;
  explicit Exponents(Matrices<Real> values) : values_{values}, weights_{1}, terms_(1) {}

  MATSTACK_INLINE Real operator()(Index k, Index j) const {
    Real sum = 0;
    for (int term = 0; term < kMostTerms; ++term) {
      if (term < terms_) sum += weights_[term] * values_[term](k, 0, j);
    }
    return sum;
  }

  [[nodiscard]] bool all_zero() const { return terms_ == 0; }
  Exponents operator*(Real weight) const { return Exponents().plus(*this, weight); }
  Exponents operator-() const { return *this * -1; }
  Exponents operator+(const Exponents& other) const { return plus(other, 1); }
  Exponents operator-(const Exponents& other) const { return plus(other, -1); }

 private:
  static constexpr int kMostTerms = 3;

  [[nodiscard]] Exponents plus(const Exponents& other, Real weight) const {
    assert(terms_ + other.terms_ <= kMostTerms);
    Exponents sum = *this;
    for (int term = 0; term < other.terms_ && sum.terms_ < kMostTerms; ++term) {
      sum.values_[sum.terms_] = other.values_[term];
      sum.weights_[sum.terms_++] = other.weights_[term] * weight;
    }
    return sum;
  }

  Matrices<Real> values_[kMostTerms] = {};
  Real weights_[kMostTerms] = {};
  int terms_ = 0;
};

template <class T, class Vendor>
void scale(Vendor& vendor, Matrices<T> a, Exponents<RealOf<T>> exponents, Part part = Part::all) {
  if (exponents.all_zero()) return;
  vendor.for_each(
      a.region(part),
      [=] MATSTACK_HD(Index k, Index i, Index j) {
        a(k, i, j) = times_power_of_two(a(k, i, j), exponents(k, j));
      },
      [=] MATSTACK_HD(Index k, Index j) { return exponents(k, j) != 0; });
}

/// A matrix that is in range already keeps an exponent of 0, which saves two passes over it.
enum class Scaling {
  none,
  /// Centres extreme magnitudes on 1, by an even exponent, so that a Cholesky factor's is whole.
  centre,
  /// The same, and also lifts subnormal entries: the vendors divide by multiplying with a pivot's
  /// reciprocal, which would overflow.
  centre_pivots,
  /// Takes the largest magnitude near to 1, for methods that form squares.
  unit,
};

template <class Real>
MATSTACK_INLINE Real exponent_for(Magnitudes<Real> found, Scaling scaling) {
  constexpr Real kNearUnit = 8;
  if (scaling == Scaling::none || !(found.largest > 0)) return 0;
  if (scaling == Scaling::unit) {
    const Real exponent = unit_exponent(found.largest);
    return abs(exponent) > kNearUnit ? exponent : 0;
  }
  const bool lift = scaling == Scaling::centre_pivots && found.smallest < Limits<Real>::tiny;
  if (!lift && !is_extreme(found.largest)) return 0;
  Real exponent = centring_exponent(found.largest, found.smallest);
  if (lift) {
    const Real room = Limits<Real>::max_exponent - exponent_of(found.largest);
    exponent = max(exponent, min(Real{Limits<Real>::fraction_bits + 2}, half_exponent(room)));
  }
  return static_cast<Real>(static_cast<int>(exponent) & ~1);
}

enum class Reject { nothing, nan, non_finite };

struct EquilibrationRule {
  Scaling scaling;
  Reject reject = Reject::nothing;
  Part part = Part::all;
  bool by_column = false;
};

/// Scales `a` in place, and returns the exponents that it applied. A rejected matrix's outcome
/// becomes kNonFiniteInput.
template <class T, class Vendor>
Exponents<RealOf<T>> check_and_equilibrate(Vendor& vendor, Matrices<T> a, EquilibrationRule rule,
                                           Outcomes outcomes = {}) {
  using Real = RealOf<T>;
  auto magnitudes = vendor.template allocate<Magnitudes<Real>>(1, rule.by_column ? a.cols : 1);
  auto exponents = vendor.template allocate<Real>(1, magnitudes.cols);
  if (!rule.by_column) {
    magnitudes = magnitudes.repeated_column();
    exponents = exponents.repeated_column();
  }
  clear(vendor, magnitudes);
  vendor.measure(a, rule.part, magnitudes);
  vendor.for_each(exponents.region(), [=] MATSTACK_HD(Index k, Index, Index j) {
    const Magnitudes<Real> found = magnitudes(k, 0, j);
    exponents(k, 0, j) = exponent_for(found, rule.scaling);
    if ((rule.reject != Reject::nothing && is_nan(found.largest)) ||
        (rule.reject == Reject::non_finite && found.largest == Limits<Real>::infinity)) {
      record(outcomes(k), kNonFiniteInput);
    }
  });
  const auto applied = rule.scaling == Scaling::none ? Exponents<Real>() : Exponents(exponents);
  scale(vendor, a, applied, rule.part);
  return applied;
}

/// Each right-hand side is a problem of its own, so each has its own exponent.
inline constexpr EquilibrationRule kRightHandSides{.scaling = Scaling::centre, .by_column = true};

}  // namespace matstack::detail::vendor_route
