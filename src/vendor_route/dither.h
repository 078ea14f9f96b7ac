// Noise as small as rounding, which steers cuSOLVER off the exact coincidences that break it.
#pragma once

#include <cstdint>

#include "vendor_route/steps.h"

namespace matstack::detail::vendor_route {

/// From -1 to 1, and the same in every call.
template <class Real>
MATSTACK_INLINE Real noise_at(Index position) {
  auto bits = static_cast<std::uint32_t>(position + 1) * 0x9E3779B9U;
  bits = (bits ^ bits >> 15) * 0x9E3779B9U;
  return static_cast<Real>(static_cast<std::int32_t>(bits)) * kPowerOfTwo<Real, -31>;
}

/// Adds rounding-sized noise to the lower triangle of a matrix that is scaled near to 1.
/// cuSOLVER's reflectors lose their orthogonality on a column too small to square, as a graded or a
/// constant matrix soon has, and its iteration can then stall. With the noise, no column gets that
/// small.
template <class T, class Vendor>
void dither_hermitian(Vendor& vendor, Matrices<T> a) {
  using Real = RealOf<T>;
  const auto sizes = vendor.template allocate<Magnitudes<Real>>().repeated_column();
  clear(vendor, sizes);
  vendor.measure(a, Part::lower, sizes);
  const Real off_diagonal = Limits<Real>::eps / static_cast<Real>(a.rows);
  vendor.for_each(a.region(Part::lower), [=] MATSTACK_HD(Index k, Index i, Index j) {
    const Real noise = noise_at<Real>(i * a.rows + j);
    const Real shared = sizes(k, 0, j).largest * (i == j ? 2 * Limits<Real>::eps : off_diagonal);
    // Any less than an element's own rounding would be lost in the sum.
    a(k, i, j) = a(k, i, j) + T(noise * max(shared, abs_max(a(k, i, j)) * Limits<Real>::eps));
  });
}

}  // namespace matstack::detail::vendor_route
