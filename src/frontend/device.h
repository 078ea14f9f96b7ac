// Whether a device can be used.
#pragma once

#include <string_view>

#include "matstack/types.h"

namespace matstack::detail {

/// Throws an ArgumentError that says what to do, if this build or machine cannot use `device`.
void require_usable(Device device, std::string_view function);

}  // namespace matstack::detail
