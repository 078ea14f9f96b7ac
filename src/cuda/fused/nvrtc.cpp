#include "cuda/fused/nvrtc.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "cuda/backend.h"
#include "cuda/cusolver/library.h"
#include "fusion/cuda_source.h"
#include "fusion/disk_cache.h"

namespace matstack::detail::cuda {
namespace {

/// The few functions that are needed. Declaring them spares the build NVRTC's own package.
struct Nvrtc {
  using Program = void*;

  Nvrtc() {
    try {
      library = cusolver::open_library("nvrtc", CUDART_VERSION / 1000, "fused functions");
      find(version, "nvrtcVersion");
      find(describe, "nvrtcGetErrorString");
      find(create, "nvrtcCreateProgram");
      find(destroy, "nvrtcDestroyProgram");
      find(compile, "nvrtcCompileProgram");
      find(log_size, "nvrtcGetProgramLogSize");
      find(log, "nvrtcGetProgramLog");
      find(cubin_size, "nvrtcGetCUBINSize");
      find(cubin, "nvrtcGetCUBIN");
    } catch (const Error& error) {
      why_absent = error.what();
    }
  }

  template <class Function>
  void find(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) throw Error(std::string("NVRTC has no function ") + name);
  }

  std::string why_absent;
  void* library = nullptr;
  int (*version)(int* major, int* minor) = nullptr;
  const char* (*describe)(int code) = nullptr;
  int (*create)(Program*, const char* source, const char* name, int header_count,
                const char* const* headers, const char* const* header_names) = nullptr;
  int (*destroy)(Program*) = nullptr;
  int (*compile)(Program, int option_count, const char* const* options) = nullptr;
  int (*log_size)(Program, std::size_t*) = nullptr;
  int (*log)(Program, char*) = nullptr;
  int (*cubin_size)(Program, std::size_t*) = nullptr;
  int (*cubin)(Program, char*) = nullptr;
};

const Nvrtc& nvrtc() {
  static const auto* const loaded = new Nvrtc;  // Other threads may still call at exit.
  return *loaded;
}

std::string compile(const std::string& source, const std::vector<const char*>& options) {
  std::vector<const char*> names, texts;
  for (const fusion::Header& header : fusion::kernel_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const auto require = [](int code, const std::string& detail = "") {
    if (code == 0) return;
    throw fusion::Unavailable(std::string("NVRTC failed with ") + nvrtc().describe(code) + detail);
  };
  Nvrtc::Program program = nullptr;
  require(nvrtc().create(&program, source.c_str(), "fused.cu", static_cast<int>(names.size()),
                         texts.data(), names.data()));
  const std::unique_ptr<Nvrtc::Program, int (*)(Nvrtc::Program*)> owner(&program, nvrtc().destroy);
  const auto fetch = [&](auto measure, auto copy) {
    std::size_t size = 0;
    require(measure(program, &size));
    std::string bytes(size, 0);
    require(copy(program, bytes.data()));
    return bytes;
  };
  if (const int code = nvrtc().compile(program, static_cast<int>(options.size()), options.data())) {
    constexpr std::size_t kMostShown = 2000;
    require(code, ": " + fetch(nvrtc().log_size, nvrtc().log).substr(0, kMostShown));
  }
  return fetch(nvrtc().cubin_size, nvrtc().cubin);
}

}  // namespace

const std::string& why_no_compiler() { return nvrtc().why_absent; }

std::string machine_code_for(const std::string& source, int compute_capability) {
  if (!why_no_compiler().empty()) throw fusion::Unavailable(why_no_compiler());
  const std::string architecture = "-arch=sm_" + std::to_string(compute_capability);
  const std::vector<const char*> options{"-std=c++20", "-default-device", architecture.c_str()};

  int major = 0, minor = 0;
  nvrtc().version(&major, &minor);
  std::string key = "NVRTC " + std::to_string(major) + '.' + std::to_string(minor);
  for (const char* option : options) key += std::string(" ") + option;
  for (const fusion::Header& header : fusion::kernel_headers()) {
    key += ' ' + fusion::digest(header.text);
  }
  key += '\n' + source;

  const std::filesystem::path folder = fusion::cache_folder();
  if (auto cached = fusion::read_cached(folder, key)) return std::move(*cached);
  std::string code = compile(source, options);
  fusion::write_cached(folder, key, code);
  return code;
}

}  // namespace matstack::detail::cuda
