// Programs as text, which is how Python, and the graphs of PyTorch and XLA, hand them over.
#pragma once

#include <string_view>

#include "fusion/program.h"

namespace matstack::detail::fusion {

/// Words and whole numbers, between spaces. The text begins with the bits of the precision, and the
/// fields of a Scan. Each later entry calls Graph's function of its name, and its values are
/// numbered from 0 as they are made:
///
///   input rows cols complex axes
///   constant rows cols complex (a double's bits)...
///   gather rows cols count value... position...
///   map function count value...
///   reduce function value
///   product value value
///   step function number condition count (option number)... count value...
///   output value axes
///
/// A condition of -1 is none. Throws ArgumentError if the text is not of this form.
Program parse_program(std::string_view text);

}  // namespace matstack::detail::fusion
