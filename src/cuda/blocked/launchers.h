// The kernels that give each matrix a block.
#pragma once

#include "core/execution.h"

namespace matstack::detail::cuda {

/// Specialised in this folder for each problem that opts into blocks. Returns false, with nothing
/// launched, for a problem that does not fit on chip, or that the vendor's routines do better.
template <class Problem>
bool run_blocked(const Launch& launch, const Problem& problem);

}  // namespace matstack::detail::cuda
