// Where CUDA's libraries are looked for.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/cusolver/library.h"
#include "matstack/error.h"

namespace matstack::detail::cuda::cusolver {
namespace {

/// The site-packages and dist-packages folders from which this process has loaded native code. Even
/// in an editable install they include NumPy's.
std::vector<std::string> package_folders() {
  using Folders = std::vector<std::string>;
  const auto add_folder = [](dl_phdr_info* object, std::size_t, void* found) {
    constexpr std::string_view kEnding = "-packages/";
    const std::string_view path = object->dlpi_name;
    if (const std::size_t at = path.rfind(kEnding); at != std::string_view::npos) {
      const std::string_view folder = path.substr(0, at + kEnding.size());
      Folders& folders = *static_cast<Folders*>(found);
      if (std::ranges::find(folders, folder) == folders.end()) folders.emplace_back(folder);
    }
    return 0;
  };
  Folders folders;
  dl_iterate_phdr(add_folder, &folders);
  return folders;
}

/// The toolkit's, and then pip's. Its wheels share one folder from CUDA 13, and before have one
/// each.
std::vector<std::string> library_folders(const std::string& stem) {
  std::vector<std::string> folders;
#ifdef MATSTACK_CUDA_LIBRARY_DIR
  folders.emplace_back(MATSTACK_CUDA_LIBRARY_DIR "/");
#endif
  const std::string own = stem == "nvrtc" ? "cuda_nvrtc" : stem;
  const std::string wheel =
      "nvidia/" + (CUDART_VERSION >= 13000 ? "cu" + std::to_string(CUDART_VERSION / 1000) : own) +
      "/lib/";
  for (const std::string& packages : package_folders()) folders.push_back(packages + wheel);
  return folders;
}

std::string last_reason() {
  const char* const reason = dlerror();
  return reason != nullptr ? reason : "no reason given";
}

}  // namespace

/// Prefers a copy that is loaded already, such as PyTorch's: two in one process waste a gigabyte.
void* open_library(const std::string& stem, int version, const std::string& users) {
  const std::string soname = "lib" + stem + ".so." + std::to_string(version);
  if (void* const library = dlopen(soname.c_str(), RTLD_LAZY)) return library;
  std::string reason = last_reason();
  for (const std::string& folder : library_folders(stem)) {
    const std::string path = folder + soname;
    if (access(path.c_str(), F_OK) != 0) continue;
    if (void* const library = dlopen(path.c_str(), RTLD_LAZY)) return library;
    reason = last_reason();
  }
  const std::string wheel = "nvidia-" + (stem == "nvrtc" ? "cuda-nvrtc" : stem) +
                            (CUDART_VERSION >= 13000 ? "" : "-cu12");
  throw Error(users + " need " + soname + " on the GPU, which could not be loaded (" + reason +
              "). Add the folder of the CUDA toolkit's libraries to LD_LIBRARY_PATH, or in Python, "
              "install " +
              wheel + " with pip.");
}

}  // namespace matstack::detail::cuda::cusolver
