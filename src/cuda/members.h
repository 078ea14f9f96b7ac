// The GPU's part in a call on ragged batches. Like backend.h, it includes nothing of CUDA's.
#pragma once

#include <span>

#include "core/execution.h"
#include "core/member_copy.h"

namespace matstack::detail::cuda {

/// No type is boolean.
void copy_members(const Execution& execution, std::span<const MemberCopy> copies);

}  // namespace matstack::detail::cuda
