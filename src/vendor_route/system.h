// Problems that factor a matrix and then solve with it.
#pragma once

#include "vendor_route/operands.h"

namespace matstack::detail::vendor_route {

/// Runs `solve(vendor, factor(vendor))` over the launch. A `shared` matrix is factored only once,
/// so `solve` must not change the factors.
template <class Vendor, class Factor, class Solve>
void factor_and_solve(const Launch& launch, bool shared, const Factor& factor, const Solve& solve) {
  Vendor::for_each_chunk(shared ? with_count(launch, 1) : launch, [&](Vendor& vendor) {
    const auto factors = factor(vendor);
    if (!shared) {
      solve(vendor, factors);
    } else if (!vendor.is_workspace_query()) {
      Vendor::for_each_chunk(launch, [&](Vendor& inner) { solve(inner, factors); });
    }
  });
}

}  // namespace matstack::detail::vendor_route
