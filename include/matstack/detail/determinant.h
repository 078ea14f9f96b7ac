// The product of a matrix's pivots.
#pragma once

#include "matstack/detail/range.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Held as a mantissa and an exponent, so that only the finished value can overflow.
template <class T>
class Determinant {
 public:
  using Real = RealOf<T>;

  /// Starts at 2^exponent.
  MATSTACK_INLINE explicit Determinant(Real exponent) : exponent_(exponent) {}

  /// `swapped` says whether this pivot came from another row.
  MATSTACK_INLINE void multiply(T pivot, MaskOf<Real> swapped) {
    mantissa_ = extract_exponent(mantissa_ * extract_exponent(select(swapped, -pivot, pivot)));
  }

  [[nodiscard]] MATSTACK_INLINE T value() const {
    return times_power_of_two(mantissa_, exponent_) + constant<T>(0);  // never -0
  }

  [[nodiscard]] MATSTACK_INLINE T sign() const {
    if constexpr (kIsComplex<T>) {
      return select(is_zero(mantissa_), constant<T>(0), mantissa_ / modulus(mantissa_));
    } else {
      return select(abs(mantissa_) > T(0), with_sign_of(T(1), mantissa_), abs(mantissa_));
    }
  }

  [[nodiscard]] MATSTACK_INLINE Real log_abs() const {
    constexpr auto kLog2 = static_cast<ScalarOf<Real>>(0.693147180559945309417);
    return log(modulus(mantissa_)) + exponent_ * Real(kLog2);
  }

 private:
  MATSTACK_INLINE T extract_exponent(T x) {
    const Real exponent = unit_exponent(abs_max(x));
    exponent_ = exponent_ - exponent;
    return x * power_of_two(exponent);
  }

  T mantissa_ = constant<T>(1);
  Real exponent_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
