// The QR decomposition that the QR and SVD families build on.
#pragma once

#include <algorithm>

#include "staged/scaling.h"

namespace matstack::detail::staged {

template <class T>
struct QrFactors {
  Matrices<T> q;
  Matrices<T> r;
};

/// `inner` is R's count of rows: min(a.rows, a.cols) or a.rows. Destroys `a`, and rejects it unless
/// it is finite.
template <class T, class Stage>
QrFactors<T> decompose_qr(Stage& stage, Matrices<T> a, Index inner, bool with_q,
                          Outcomes outcomes) {
  // Scaling a column of `a` scales that column of R, and changes nothing else.
  const auto exponents = screen(
      stage, a, {Scaling::unit, Reject::non_finite, Part::all, /*by_column=*/true}, outcomes);
  replace_failed(stage, a, outcomes);
  const auto tau = stage.template allocate<T>(std::min(a.rows, a.cols));
  stage.geqrf(a, tau);

  const auto r = stage.template allocate<T>(inner, a.cols);
  copy(stage, a, r, r.region(Part::upper));
  clear(stage, r, Part::strictly_lower);
  scale(stage, r, -exponents, Part::upper);
  if (!with_q) return {{}, r};

  Matrices<T> q = a.first_columns(inner);
  if (inner > a.cols) {
    q = stage.template allocate<T>(a.rows, inner);
    // Zeros, so that no vendor finds stale NaNs in columns that it should only write.
    clear(stage, q);
    copy(stage, a, q, a.region());
  }
  stage.orgqr(q, tau);
  return {q, r};
}

}  // namespace matstack::detail::staged
