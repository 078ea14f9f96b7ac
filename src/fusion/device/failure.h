// A member's first failure, as the one number that a pass keeps of it.
#pragma once

#include "matstack/detail/portable.h"

namespace matstack::detail {

/// A failure is the step's status, plus this times the step's number counted from 1.
inline constexpr int kFailureRadix = 1024;

// Both are 0 if nothing failed.
MATSTACK_INLINE int step_of(int failure) { return (failure + kFailureRadix / 2) / kFailureRadix; }
MATSTACK_INLINE int status_of(int failure) { return failure - step_of(failure) * kFailureRadix; }

}  // namespace matstack::detail
