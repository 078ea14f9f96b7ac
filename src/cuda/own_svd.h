// Our own SVD kernels, which the vendor route prefers to cuSOLVER's for the matrices that it makes.
#pragma once

#include "core/execution.h"
#include "kernels/svd.h"

namespace matstack::detail::cuda {

/// False, with nothing launched, if the tuning is against them or the problem does not fit on chip.
/// It never takes the vendor route itself.
bool try_own_svd(const Launch& launch, const SvdProblem& problem);

}  // namespace matstack::detail::cuda
