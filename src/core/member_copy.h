// The copy that gathers a ragged batch's members of one size into a stack, or scatters them again.
#pragma once

#include <cstdint>

#include "matstack/types.h"

namespace matstack::detail {

/// Member i starts `offsets[i]` elements after `data`. With no offsets, each follows the last.
struct Places {
  void* data;
  const std::int64_t* offsets = nullptr;
};

/// The members are contiguous, and all pointers are on the device that copies.
struct MemberCopy {
  Places from;
  Places to;
  DType dtype;
  std::int64_t members;
  std::int64_t member_size;
};

}  // namespace matstack::detail
