// Every algorithm of this folder, for a back end to instantiate.
#pragma once

#include "core/visit.h"
#include "kernels/problems.h"
#include "matstack/error.h"
#include "vendor_route/contract.h"
#include "vendor_route/families.h"  // Written by cmake/Problems.cmake.

namespace matstack::detail::vendor_route {

template <class Vendor, class Problem>
void run_on(const Launch& launch, const Problem& problem) {
  if constexpr (Traits<Problem>::kRoutes.tiles_at_any_size) {
    throw Error("the device has no room for the kernel of a matrix this large");
  } else {
    visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
      static_assert(VendorFor<Vendor, T>);
      run<T, Vendor>(launch, problem);
    });
  }
}

}  // namespace matstack::detail::vendor_route
