// Turns a status array into a report.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/array.h"
#include "core/execution.h"
#include "matstack/context.h"
#include "matstack/result.h"

namespace matstack::detail {

/// Has the GPU kernels that write a status raise an error flag on the host if a matrix fails, so
/// that describe_failures() need only wait.
class StatusWatch {
 public:
  /// A status with no data gets pinned memory if fits_beside_flag(), and otherwise stays without.
  StatusWatch(Array& status, const Context& context);
  StatusWatch(const StatusWatch&) = delete;
  StatusWatch& operator=(const StatusWatch&) = delete;
  /// Waits if a kernel may still be using the pinned memory, which the next call will get.
  ~StatusWatch();

  static bool fits_beside_flag(const Dims& shape);
  /// Waits for the stream. If this is false, no matrix has failed.
  bool is_raised();

 private:
  Execution execution_;
  std::shared_ptr<int> error_flag_;
  bool lends_memory_ = false;
};

/// Waits for the stream. If any matrix failed, gives a message with the function, the cause, how
/// many failed and the first one's index.
std::optional<std::string> describe_failures(const Array& status, const Context& context,
                                             const FailureText& text);

}  // namespace matstack::detail
