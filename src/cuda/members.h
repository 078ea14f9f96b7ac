// The GPU's part in a call on ragged batches. Like backend.h, it includes nothing of CUDA's.
#pragma once

#include <span>

#include "core/execution.h"
#include "core/function_ref.h"
#include "core/member_copy.h"

namespace matstack::detail::cuda {

/// No type is boolean.
void copy_members(const Execution& execution, std::span<const MemberCopy> copies);

/// Calls `task(i, execution, scratch)` in order, with executions whose work may overlap. All of it
/// comes after what the stream holds now, and before what it gets later.
void run_side_by_side(const Execution& execution, std::int64_t tasks, std::size_t scratch_bytes,
                      FunctionRef<void(std::int64_t, const Execution&, void*)> task);

}  // namespace matstack::detail::cuda
