// What a device offers to kernels.
#pragma once

#include "matstack/types.h"

namespace matstack::detail::cuda {

/// What a block may have on any card without asking.
inline constexpr int kDefaultSharedBytes = 48 << 10;

struct DeviceLimits {
  /// 90 for 9.0.
  int compute_capability;
  int multiprocessors;
  /// The most that a kernel can ask for.
  int shared_bytes_per_block;
};

DeviceLimits limits_of(Device device);

/// Lets a kernel have more than the default on the current device.
void allow_shared_bytes(const void* kernel, int bytes);

}  // namespace matstack::detail::cuda
