// The kernels that read a matrix straight from device memory. Each returns false, with nothing
// launched, if the tuning is against it.
#pragma once

#include "core/execution.h"
#include "kernels/matmul.h"

namespace matstack::detail::cuda {

/// `merged` is as for plan_patches().
bool stream_product(const Launch& launch, const MatmulProblem& problem, bool merged);

/// Specialised for the problems that solve with given factors.
template <class Problem>
bool try_streamed(const Launch& launch, const Problem& problem);

}  // namespace matstack::detail::cuda
