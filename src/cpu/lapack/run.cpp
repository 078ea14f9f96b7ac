// The algorithms of vendor_route/, on the CPU.
#include "vendor_route/run.h"
#include "cpu/lapack/vendor.h"
#include "cpu/vendor_route.h"

namespace matstack::detail::cpu {

// Cholesky would otherwise fall back to whole copies, and nothing but its speed would show it.
static_assert(vendor_route::CopiesTriangles<lapack::Vendor, float>);

template <class Problem>
void run_on_vendor(const Launch& launch, const Problem& problem) {
  vendor_route::run_on<lapack::Vendor>(launch, problem);
}

#define MATSTACK_INSTANTIATE(family, Problem) \
  template void run_on_vendor(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace matstack::detail::cpu
