// Other ways to lay an array's elements along axes, none of which copies.
#pragma once

#include <optional>

#include "core/array.h"

namespace matstack::detail::toolkit {

Dims without_axis(const Dims& dims, int axis);

/// Broadcast to `shape`, which it must fit.
Array stretched(const Array& array, const Dims& shape);

/// Nothing if the strides do not allow it. `shape` has as many elements.
std::optional<Array> reshaped(const Array& array, const Dims& shape);

Array with_axis_last(const Array& array, int axis);

/// An array of one axis, made to lie along `axis` of `rank`. Any other is left as it is.
Array laid_along(const Array& array, int axis, int rank);

}  // namespace matstack::detail::toolkit
