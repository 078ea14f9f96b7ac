// Every vendor's iteration fails on some matrix, so each has a second method. The first destroys
// its input, which is then loaded again: keeping a copy would cost the calls that succeed.
//
// A Vendor provides:
//
//   svd(a, u, s, vh, info)                returns false if our own kernels served, which never wait
//   needs_second_try(info)                whether any is not 0. A GPU waits to find out
//   svd_again(a, u, s, vh, info)          as svd(), where info is not 0
//   eigh_again(a, values, vectors, info)  as eigh(), where info is not 0. `vectors` may be absent,
//                                         and is `a` itself if kOneMatrixAtATime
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
