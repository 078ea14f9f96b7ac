// One of NVIDIA's libraries whose headers are not part of CUDA's toolkit, and so are not needed.
#pragma once

#include <dlfcn.h>

#include <string>

#include "cuda/cusolver/library.h"
#include "matstack/error.h"

namespace matstack::detail::toolkit {

/// A routine that returns 0 for success, or else a status that `describe` can put into words.
template <class... Parameters>
struct Routine {
  void operator()(Parameters... arguments) const {
    if (const int status = address(arguments...); status != 0) {
      throw Error(name + std::string(" failed: ") + describe(status));
    }
  }

  const char* name;
  int (*address)(Parameters...);
  const char* (*describe)(int);
};

class LateLibrary {
 public:
  /// What converts to a Routine of any parameters.
  struct Found {
    template <class... Parameters>
    operator Routine<Parameters...>() const {
      return {name, reinterpret_cast<int (*)(Parameters...)>(address),
              reinterpret_cast<const char* (*)(int)>(describe)};
    }

    const char* name;
    void* address;
    void* describe;
  };

  /// Throws if the library cannot be loaded, saying that `users` need it.
  LateLibrary(const std::string& stem, int version, const std::string& users)
      : stem_(stem),
        library_(cuda::cusolver::open_library(stem, version, users)),
        describe_(address_of((stem + "GetErrorString").c_str())) {}

  [[nodiscard]] Found find(const char* name) const { return {name, address_of(name), describe_}; }

 private:
  [[nodiscard]] void* address_of(const char* name) const {
    if (void* const address = dlsym(library_, name)) return address;
    throw Error("the installed lib" + stem_ + " has no routine " + name);
  }

  std::string stem_;
  void* library_;
  void* describe_;
};

}  // namespace matstack::detail::toolkit
