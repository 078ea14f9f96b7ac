// The all-reduce among GPUs, through NCCL, which is loaded at first use.
#pragma once

#include <vector>

#include "matstack/toolkit/all_reduce.h"

namespace matstack::detail::toolkit {

/// The arrays are checked, contiguous and not empty, and each has a stream.
void all_reduce_on_gpus(const std::vector<MutableView>& arrays, const std::vector<void*>& streams,
                        Reduction reduction);

}  // namespace matstack::detail::toolkit
