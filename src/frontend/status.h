// Turns a status array into a report.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/array.h"
#include "matstack/context.h"
#include "matstack/result.h"

namespace matstack::detail {

/// Has the GPU kernels that write `status` raise an error flag on the host if a matrix fails, so
/// that describe_failures() need only wait. The result owns the error flag.
[[nodiscard]] std::shared_ptr<int> watch_status(Array& status, const Context& context);

/// Waits for the stream. If any matrix failed, gives a message with the function, the cause, how
/// many failed and the first one's index.
std::optional<std::string> describe_failures(const Array& status, const Context& context,
                                             const FailureText& text);

}  // namespace matstack::detail
