// The staged algorithms, on the GPU.
#include "cuda/large.h"
#include "cuda/large/stage.cuh"
#include "staged/problems.h"

namespace matstack::detail::cuda {

template <class Problem>
void run_large(const Launch& launch, const Problem& problem) {
  staged::run_on<large::Stage>(launch, problem);
}

MATSTACK_INSTANTIATE_RUN_LARGE;

}  // namespace matstack::detail::cuda
