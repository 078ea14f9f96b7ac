// Registers matstack as the CPU and CUDA kernel of PyTorch's operators.
//
// That is below autograd, so PyTorch's own derivatives, transforms and compiler work as before, and
// the linear algebra of their backward passes comes here too. No Python runs on the way.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace matstack::python::accelerate {

/// Each operator's name, and its count of results.
nanobind::list describe_torch_operators();

/// Needs libtorch::load(). Does nothing if the way back to PyTorch's own kernel is missing.
void replace_torch_kernel(std::string_view name, bool on_gpu);

}  // namespace matstack::python::accelerate
