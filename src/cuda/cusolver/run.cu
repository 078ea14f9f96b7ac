// The algorithms of vendor_route/, on the GPU.
#include "cuda/cusolver/vendor.cuh"
#include "cuda/vendor_route.h"
#include "vendor_route/run.h"

namespace matstack::detail::cuda {

template <class Problem>
void run_on_vendor(const Launch& launch, const Problem& problem) {
  vendor_route::run_on<cusolver::Vendor>(launch, problem);
}

#define MATSTACK_INSTANTIATE(family, Problem) \
  template void run_on_vendor(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace matstack::detail::cuda
