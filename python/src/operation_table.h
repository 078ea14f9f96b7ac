// The operations, by their Python names.
#pragma once

#include <string_view>

#include "python_caller.h"

namespace matstack::python {

void run_operation(std::string_view function, PythonCaller& call);

}  // namespace matstack::python
