// Any operation on ragged batches. Its own shape rule is tried on one member of each group, which
// gives the results' shapes or a complaint, and is then run on the groups as stacks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "frontend/ragged_layout.h"
#include "ops/ragged/options.h"
#include "ops/spec.h"

namespace matstack::detail::ops {

struct RaggedPlan {
  struct Input {
    /// Absent for a plain array that all members share.
    std::optional<RaggedLayout> layout;
    /// A stack of vectors would pass for one matrix, so it gets an axis of 1 before this many.
    std::optional<int> unit_axis;
  };
  struct Output {
    const char* name;
    DType dtype;
    RaggedLayout layout;
  };

  /// The shape of `count` members of an input's group, as the operation takes them.
  [[nodiscard]] Dims stack_shape(std::size_t input, std::int64_t group, std::int64_t count) const;

  /// Of every layout here.
  std::shared_ptr<const Grouping> grouping;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  NamedOptions options;
  /// Absent if no member can fail.
  std::optional<FailureText> failure_text;
};

/// Each of the caller's inputs is a flat array with a layout, or a shared array with null. At least
/// one has a layout. Nothing is read or allocated but `upload`'s tables.
RaggedPlan plan_ragged(const OpSpec& spec, const SpecCaller& caller,
                       std::span<const RaggedLayout* const> layouts, Upload upload);

/// Asks the caller for a flat array for each output, and then for a status. That, and an output
/// whose members are single numbers, is in the user's order. The others follow their layouts.
void run_ragged(const OpSpec& spec, SpecCaller& caller, const RaggedPlan& plan);

}  // namespace matstack::detail::ops
