// The library's own threads. OpenMP's runtime hangs after fork(), and oneTBB does not support it.
#pragma once

#include "core/function_ref.h"

namespace matstack::detail::cpu {

/// Runs `work` on the calling thread, and on up to `helpers` others for as long as it is running
/// there. If the pool is busy, the calling thread works alone. `work` must not throw.
void run_with_helpers(int helpers, FunctionRef<void()> work);

}  // namespace matstack::detail::cpu
