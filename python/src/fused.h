// Fused programs, for matstack._fusion.
#pragma once

#include <nanobind/nanobind.h>

namespace matstack::python {

void define_fused(nanobind::module_& module);

}  // namespace matstack::python
