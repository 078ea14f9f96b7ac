// Runs operations for compiled JAX programs, on XLA's threads and without Python.
#pragma once

#include "xla_abi.h"

namespace matstack::python {

// The attribute "function" names the operation, and the others are its options, as int64, float64
// or text. The results are the operation's, and then the status if matrices can fail.
xla::Error* run_for_xla_on_cpu(xla::CallFrame* frame) noexcept;
xla::Error* run_for_xla_on_cuda(xla::CallFrame* frame) noexcept;

}  // namespace matstack::python
