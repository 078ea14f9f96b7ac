// NVRTC, loaded at first use.
#pragma once

#include <string>

namespace matstack::detail::cuda {

/// Machine code for a generated kernel, from the disk's cache or else from the compiler. Throws
/// fusion::Unavailable.
std::string machine_code_for(const std::string& source, int compute_capability);

}  // namespace matstack::detail::cuda
