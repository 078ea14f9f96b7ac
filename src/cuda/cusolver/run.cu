// The algorithms of vendor_route/, on the GPU.
#include "cuda/cusolver/vendor.cuh"
#include "cuda/vendor_route.h"
#include "vendor_route/problems.h"

namespace matstack::detail::cuda {

template <class Problem>
void run_on_vendor(const Launch& launch, const Problem& problem) {
  vendor_route::run_on<cusolver::Vendor>(launch, problem);
}

MATSTACK_INSTANTIATE_RUN_ON_VENDOR;

}  // namespace matstack::detail::cuda
