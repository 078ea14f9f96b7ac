// The kernels whose block holds a matrix in registers.
#pragma once

#include "core/execution.h"

namespace matstack::detail::cuda {

/// Specialised in this folder. Returns false, with nothing launched, if the tuning is against it or
/// the matrix does not fit.
template <class Problem>
bool try_cyclic(const Launch& launch, const Problem& problem);

}  // namespace matstack::detail::cuda
