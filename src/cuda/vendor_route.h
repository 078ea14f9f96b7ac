// Problems beyond our own kernels, through cuBLAS and cuSOLVER.
#pragma once

#include "core/execution.h"

namespace matstack::detail::cuda {

/// The launch's device must be current.
template <class Problem>
void run_on_vendor(const Launch& launch, const Problem& problem);

}  // namespace matstack::detail::cuda
