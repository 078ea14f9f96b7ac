// The GPU's part in a call on ragged batches. Like backend.h, it includes nothing of CUDA's.
#pragma once

#include "core/execution.h"
#include "core/member_copy.h"

namespace matstack::detail::cuda {

/// The copy is not empty, and its type is not boolean.
void copy_members(const Execution& execution, const MemberCopy& copy);

}  // namespace matstack::detail::cuda
