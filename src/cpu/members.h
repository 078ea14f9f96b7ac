// The CPU's part in a call on ragged batches.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/execution.h"
#include "core/function_ref.h"
#include "core/member_copy.h"

namespace matstack::detail::cpu {

void copy_members(const Execution& execution, const MemberCopy& copy);

/// Shares out chunks that touch `total_bytes` between them. Each thread has scratch of its own.
void for_each_chunk(const Execution& execution, std::int64_t chunks, double total_bytes,
                    std::size_t scratch_bytes, FunctionRef<void(std::int64_t, void*)> task);

}  // namespace matstack::detail::cpu
