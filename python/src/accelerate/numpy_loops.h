// Stands in for the inner loops of NumPy's matmul and of the gufuncs behind numpy.linalg.
//
// NumPy still checks, converts, allocates and wraps. So its signatures, types and errors stay, `@`
// is served, and so are names that were imported earlier. A loop sees only one batch axis.
#pragma once

#include <nanobind/nanobind.h>

#include "task.h"

namespace matstack::python::accelerate {

/// Exchanges the floating loops of a gufunc whose operands are those of `routine`, in order.
void replace_loops(nanobind::handle gufunc, const char* function, Routine routine,
                   const Options& options);
void restore_loops();

}  // namespace matstack::python::accelerate
