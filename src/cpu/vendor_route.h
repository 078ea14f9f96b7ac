// Problems beyond the SIMD kernels, through LAPACK and BLAS.
#pragma once

#include "core/execution.h"

namespace matstack::detail::cpu {

template <class Problem>
void run_on_vendor(const Launch& launch, const Problem& problem);

/// In its place, for a problem that keeps its tiles at any size.
template <class Problem>
void run_on_large_tiles(const Launch& launch, const Problem& problem);

}  // namespace matstack::detail::cpu
