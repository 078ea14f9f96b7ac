// What became of each matrix, and how that shows in the outputs.
#pragma once

#include <cstdint>

#include "matstack/error.h"
#include "vendor_route/steps.h"

namespace matstack::detail::vendor_route {

/// A status for each matrix, except that kNonFiniteInput also marks the matrices whose NaNs are
/// to pass through without an error.
using Outcomes = Matrices<std::int32_t>;

template <class Vendor>
Outcomes start_outcomes(Vendor& vendor) {
  const Outcomes outcomes = vendor.template allocate<std::int32_t>();
  clear(vendor, outcomes);
  return outcomes;
}

/// The factors may be shared, and one bad b or cutoff must not fail the others.
template <class Vendor>
Outcomes own_outcomes(Vendor& vendor, Outcomes of_factors) {
  const Outcomes outcomes = vendor.template allocate<std::int32_t>();
  copy(vendor, of_factors, outcomes, outcomes.region());
  return outcomes;
}

/// The first failure stands, except that an earlier pivot replaces a later one. On a GPU many
/// threads may record at once.
MATSTACK_INLINE void record(std::int32_t& outcome, Index failure) {
  const auto status = static_cast<std::int32_t>(failure);
#if defined(__CUDA_ARCH__)
  std::int32_t expected = 0;
  std::int32_t found = atomicCAS(&outcome, expected, status);
  while (found != expected && status > 0 && found > status) {
    expected = found;
    found = atomicCAS(&outcome, expected, status);
  }
#else
  if (outcome == 0 || (status > 0 && outcome > status)) outcome = status;
#endif
}

template <class T, class Vendor>
void record_zero_pivots(Vendor& vendor, Matrices<T> triangular, Outcomes outcomes) {
  vendor.for_each({triangular.rows, 1}, [=] MATSTACK_HD(Index k, Index i, Index) {
    if (is_zero(triangular(k, i, i))) record(outcomes(k), i + 1);
  });
}

template <class Vendor>
void record_no_convergence(Vendor& vendor, Matrices<std::int32_t> info, Outcomes outcomes) {
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    if (info(k) != 0) record(outcomes(k), kNoConvergence);
  });
}

/// A vendor's iteration can turn finite input into NaN, and still report success.
template <class T, class Vendor>
void record_breakdown(Vendor& vendor, Matrices<T> result, Outcomes outcomes) {
  vendor.for_each(result.region(), [=] MATSTACK_HD(Index k, Index i, Index j) {
    if (is_nan(result(k, i, j))) record(outcomes(k), kNoConvergence);
  });
}

/// A filter for Vendor::for_each.
struct Failed {
  Outcomes outcomes;
  /// A singular matrix counts as sound.
  bool except_pivots = false;

  MATSTACK_INLINE bool operator()(Index k, Index /*j*/) const {
    return except_pivots ? outcomes(k) < 0 : outcomes(k) != 0;
  }
};

/// Puts the identity in a failed matrix's place: a vendor's routine may hang on the real one.
template <class T, class Vendor>
void replace_failed(Vendor& vendor, Matrices<T> a, Outcomes outcomes) {
  vendor.for_each(
      a.region(),
      [=] MATSTACK_HD(Index k, Index i, Index j) { a(k, i, j) = constant<T>(i == j ? 1 : 0); },
      Failed{outcomes});
}

/// Stores NaN for the failed matrices.
template <class T, class Vendor>
void store_result(Vendor& vendor, Matrices<T> result, const Operand& to, Failed failed) {
  if (!to.present()) return;
  vendor.for_each(
      result.region(),
      [=] MATSTACK_HD(Index k, Index i, Index j) { result(k, i, j) = not_a_number<T>(); }, failed);
  vendor.write(result, to);
}

enum class NonFinite { fails, passes };

MATSTACK_INLINE std::int32_t status_of(std::int32_t outcome, NonFinite non_finite) {
  return outcome == kNonFiniteInput && non_finite == NonFinite::passes ? 0 : outcome;
}

template <class Vendor>
void store_status(Vendor& vendor, Outcomes outcomes, const Operand& to, NonFinite non_finite) {
  if (!to.present()) return;
  const auto statuses = vendor.template allocate<std::int32_t>();
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    statuses(k) = status_of(outcomes(k), non_finite);
  });
  vendor.write(statuses, to);
}

/// Stores -1 for the failed matrices.
template <class Vendor>
void store_rank(Vendor& vendor, Matrices<std::int32_t> ranks, const Operand& to, Outcomes outcomes,
                NonFinite non_finite) {
  if (!to.present()) return;
  vendor.for_each({1, 1}, [=] MATSTACK_HD(Index k, Index, Index) {
    if (status_of(outcomes(k), non_finite) != 0) ranks(k) = -1;
  });
  vendor.write(ranks, to);
}

}  // namespace matstack::detail::vendor_route
