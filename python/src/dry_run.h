// Checks a call and finds its results' types without any arrays, for libraries that trace.
#pragma once

#include "handle.h"

namespace matstack::python {

/// `inputs` holds (dtype, shape) pairs. Returns such pairs for the results, and the words for a
/// positive status, or None if matrices cannot fail. Throws what the real call would.
nb::tuple dry_run(const char* function, const nb::list& inputs, const nb::dict& options);

}  // namespace matstack::python
