// Turns exceptions into codes and messages, so that none leaves a C function.
#pragma once

#include "core/function_ref.h"

namespace matstack::detail::c {

/// Runs `work`, and gives its code. An error's message is kept for this thread, and begins with the
/// function's name.
int guarded(const char* function, FunctionRef<void()> work) noexcept;

}  // namespace matstack::detail::c
