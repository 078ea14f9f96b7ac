// Ragged batches, for matstack._ragged.
#pragma once

#include <nanobind/nanobind.h>

namespace matstack::python {

void define_ragged(nanobind::module_& module);

}  // namespace matstack::python
