// Turns a status array into a report.
#pragma once

#include <optional>
#include <string>

#include "core/array.h"
#include "matstack/context.h"
#include "matstack/result.h"

namespace matstack::detail {

/// Waits for the stream. If any matrix failed, gives a message with the function, the cause, how
/// many failed and the first one's index.
std::optional<std::string> describe_failures(const Array& status, const Context& context,
                                             const FailureText& text);

}  // namespace matstack::detail
