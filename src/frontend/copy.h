// Copies between arrays of any rank and layout, within or between devices.
#pragma once

#include "core/array.h"
#include "matstack/context.h"

namespace matstack::detail {

/// The arrays have one type and shape, and at most one GPU between them.
void copy_array(const Array& from, const Array& to, const Context& context);

}  // namespace matstack::detail
