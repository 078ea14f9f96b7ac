// Moves the members of ragged batches, on either device.
#pragma once

#include <optional>
#include <span>

#include "core/member_copy.h"
#include "core/scratch.h"
#include "cpu/members.h"
#include "frontend/ragged_layout.h"

namespace matstack::detail {

void copy_members(const Execution& execution, std::span<const MemberCopy> copies);

/// `array` itself if it is contiguous, and otherwise a copy that `holder` owns.
Array contiguous_form(const Execution& execution, const Array& array,
                      std::optional<Scratch>& holder);

/// Between flat arrays of one type that do not overlap, whose layouts have one grouping and the
/// same shapes.
void copy_ragged(const Execution& execution, const Array& from, const RaggedLayout& from_layout,
                 const Array& to, const RaggedLayout& to_layout);

/// Runs a task for each chunk of a batch, side by side, with its own execution and scratch. The
/// chunks touch `total_bytes` between them.
void for_each_chunk(const Execution& execution, std::int64_t chunks, double total_bytes,
                    std::size_t scratch_bytes,
                    FunctionRef<void(std::int64_t, const Execution&, void*)> task);

}  // namespace matstack::detail
