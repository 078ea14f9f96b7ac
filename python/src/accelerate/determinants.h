// Determinants from LU factors in the CPU's memory. The factors are needed anyway, to judge the
// pivots, and this spares a second factorisation.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>

#include "members.h"

namespace matstack::python::accelerate {

/// A product that neither overflows nor underflows: `fraction`·2^`exponent`.
struct ScaledProduct {
  std::complex<double> fraction = 1;
  int exponent = 0;

  void multiply(double real, double imag) {
    const std::complex<double> factor = in_range({real, imag});
    // The operator would also sort out infinities, slowly.
    fraction = in_range({fraction.real() * factor.real() - fraction.imag() * factor.imag(),
                         fraction.real() * factor.imag() + fraction.imag() * factor.real()});
  }

  [[nodiscard]] std::complex<double> value() const { return scaled(fraction, exponent); }
  [[nodiscard]] double magnitude_of_fraction() const {
    const double real = fraction.real(), imag = fraction.imag();
    return imag == 0 ? std::abs(real) : std::sqrt(real * real + imag * imag);
  }
  [[nodiscard]] double logarithm() const {
    return std::log(magnitude_of_fraction()) + exponent * std::numbers::ln2;
  }

 private:
  static std::complex<double> scaled(std::complex<double> z, int power) {
    if (power == 0) return z;
    return {std::ldexp(z.real(), power), std::ldexp(z.imag(), power)};
  }

  /// Moves a huge or tiny number's power of two into `exponent`.
  std::complex<double> in_range(std::complex<double> z) {
    const double size = std::max(std::abs(z.real()), std::abs(z.imag()));
    if ((size > 0x1p-400 && size < 0x1p400) || size == 0 || !std::isfinite(size)) return z;
    const int power = std::ilogb(size);
    exponent += power;
    return scaled(z, -power);
  }
};

/// Pivots count from 0.
template <class Real>
ScaledProduct determinant_of(const Members<Real>& lu, const Members<std::int32_t>& pivots,
                             std::int64_t member) {
  ScaledProduct product;
  for (std::int64_t k = 0; k < lu.rows(); ++k) {
    const Real* const pivot = lu.at(member, k, k);
    const double sign = 1 - 2 * static_cast<int>(*pivots.at(member, 0, k) != k);
    product.multiply(sign * pivot[0], lu.parts() == 1 ? 0 : sign * pivot[1]);
  }
  return product;
}

}  // namespace matstack::python::accelerate
