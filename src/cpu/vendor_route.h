// Problems beyond the SIMD kernels, through LAPACK and BLAS.
#pragma once

#include "core/execution.h"

namespace matstack::detail::cpu {

template <class Problem>
void run_on_vendor(const Launch& launch, const Problem& problem);

}  // namespace matstack::detail::cpu
