// Every vendor's iteration fails on some matrix, so each has a second method. The first destroys
// its input, which is then loaded again: keeping a copy would cost the calls that succeed.
#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "vendor_route/outcomes.h"

namespace matstack::detail::vendor_route {

/// Runs `again` if the first method failed on some matrix, or left NaN among its `values`. A GPU
/// runs no workspace query of `again`, so it must allocate nothing.
template <class Real, class Vendor>
void retry_failures(Vendor& vendor, Matrices<Real> values, Matrices<std::int32_t> info,
                    FunctionRef<void()> again) {
  record_breakdown(vendor, values, info);
  if (!vendor.needs_second_try(info)) return;
  again();
  record_breakdown(vendor, values, info);
}

}  // namespace matstack::detail::vendor_route
