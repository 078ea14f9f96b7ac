// In the CPU wheel, the CUDA back end is a library that may or may not be installed.
#pragma once

#include <optional>
#include <string>

namespace matstack::detail::cuda {

/// Called once, before any other thread can call matstack. `path` is absent if the library is. A
/// failure harms only calls on CUDA arrays, whose error gives its cause.
void load_back_end(const std::optional<std::string>& path);
bool is_back_end_loaded();

}  // namespace matstack::detail::cuda
