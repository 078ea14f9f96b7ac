// Running values along an axis.
#pragma once

#include <optional>

#include "matstack/tensor.h"

namespace matstack {

struct ScanOptions {
  Context context{};
  int axis = -1;
  /// The running value starts again wherever the key changes. Keys are not complex. They broadcast
  /// to the array's shape, or if they have one axis, lie along `axis`.
  std::optional<View> keys{};
};

/// Integers and booleans give int64.
Tensor cumulative_sum(const View& a, const ScanOptions& options = {});
/// NaN wins.
Tensor cumulative_min(const View& a, const ScanOptions& options = {});
Tensor cumulative_max(const View& a, const ScanOptions& options = {});

}  // namespace matstack
