// Shared libraries that some other part of the process has loaded.
#pragma once

#include <dlfcn.h>
#if defined(__linux__)
#include <link.h>
#endif

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace matstack::detail::cpu {

/// Handles for dlsym, to those whose file names start with one of `prefixes`. Unlike RTLD_DEFAULT,
/// these reach libraries that were loaded privately. They are never closed.
inline std::vector<void*> loaded_libraries(std::initializer_list<std::string_view> prefixes) {
  std::vector<std::string> paths;
#if defined(__linux__)
  const auto add = [](dl_phdr_info* library, std::size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
#endif
  std::vector<void*> handles;
  for (const std::string& path : paths) {
    const std::string name = path.substr(path.find_last_of('/') + 1);
    if (std::ranges::none_of(prefixes, [&](auto start) { return name.starts_with(start); })) {
      continue;
    }
    if (void* const handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      handles.push_back(handle);
    }
  }
  return handles;
}

}  // namespace matstack::detail::cpu
