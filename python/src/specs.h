// Hands the operations' descriptions to Python.
#pragma once

#include "handle.h"

namespace matstack::python {

/// For each operation, the fields of a matstack._specs.OpSpec by name.
nb::list describe_operations();

}  // namespace matstack::python
