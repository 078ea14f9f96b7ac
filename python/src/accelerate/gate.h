// The front of a Python function of NumPy's or SciPy's, which declines without running any Python.
//
// Python ends a daemon thread at exit by unwinding its stack, which aborts in nanobind's functions.
// So those that call a library's Python code are written for the C API, and own nothing meanwhile.
#pragma once

#include <nanobind/nanobind.h>

#include "workload.h"

namespace matstack::python::accelerate {

namespace nb = nanobind;

/// Judges a call by the ndarrays among its arguments. One that may gain goes to `ours`, which is
/// given `(arguments, keywords)`, and returns `(verdict, result, members handed back)`.
struct Gate {
  const char* function;
  Library library;
  Routine routine;
  nb::object original;
  nb::object ours;
  /// Unless this is None, a call is ours only if its first argument is a string that it accepts.
  nb::object accepts;
};

/// A callable with the signature of `gate.original`.
nb::object to_function(Gate gate);

/// A function that calls its one argument under HandingBack.
nb::object make_unaccelerated_caller();

}  // namespace matstack::python::accelerate
