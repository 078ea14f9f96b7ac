// What matstack._accelerate needs of the native module.
#pragma once

#include <nanobind/nanobind.h>

namespace matstack::python::accelerate {

void define_accelerate(nanobind::module_& module);

}  // namespace matstack::python::accelerate
