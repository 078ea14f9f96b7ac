// The QR decomposition that the QR and SVD families build on: geqrf and orgqr, with each column
// scaled into range first.
#pragma once

#include <algorithm>

#include "vendor_route/scaling.h"

namespace matstack::detail::vendor_route {

template <class T>
struct QrFactors {
  Matrices<T> q;
  Matrices<T> r;
};

/// `inner` is R's count of rows: min(a.rows, a.cols) or a.rows. Destroys `a`, and rejects it unless
/// it is finite.
template <class T, class Vendor>
QrFactors<T> decompose_qr(Vendor& vendor, Matrices<T> a, Index inner, bool with_q,
                          Outcomes outcomes) {
  // Scaling a column of `a` scales that column of R, and changes nothing else.
  const auto exponents = check_and_equilibrate(
      vendor, a, {Scaling::unit, Reject::non_finite, Part::all, /*by_column=*/true}, outcomes);
  replace_failed(vendor, a, outcomes);
  const auto tau = vendor.template allocate<T>(std::min(a.rows, a.cols));
  vendor.geqrf(a, tau);

  const auto r = vendor.template allocate<T>(inner, a.cols);
  copy(vendor, a, r, r.region(Part::upper));
  clear(vendor, r, Part::strictly_lower);
  scale(vendor, r, -exponents, Part::upper);
  if (!with_q) return {{}, r};

  Matrices<T> q = a.first_columns(inner);
  if (inner > a.cols) {
    q = vendor.template allocate<T>(a.rows, inner);
    // Zeros, so that no vendor finds stale NaNs in columns that it should only write.
    clear(vendor, q);
    copy(vendor, a, q, a.region());
  }
  vendor.orgqr(q, tau);
  return {q, r};
}

}  // namespace matstack::detail::vendor_route
