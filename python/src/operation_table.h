// The operations, by their Python names.
#pragma once

#include <string_view>

#include "table_call.h"

namespace matstack::python {

void run_operation(std::string_view function, TableCall& call);

}  // namespace matstack::python
