#include "scipy_lapack.h"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <atomic>
#include <memory>
#include <string>
#include <unordered_map>

#include "cpu/lapack_provider.h"
#include "matstack/error.h"

namespace matstack {
namespace {

namespace nb = nanobind;

struct Scipy {
  std::unordered_map<std::string, void*> routines;
  int integer_bytes = 4;
  void* library = nullptr;
};

/// Needs the GIL.
Scipy import_scipy() {
  const nb::module_ blas = nb::module_::import_("scipy.linalg.cython_blas");
  const nb::module_ lapack = nb::module_::import_("scipy.linalg.cython_lapack");
  Scipy found;
  for (const nb::module_& module : {lapack, blas}) {
    for (const auto [name, capsule] : nb::dict(module.attr("__pyx_capi__"))) {
      found.routines.emplace(nb::str(name).c_str(), nb::cast<nb::capsule>(capsule).data());
    }
  }
  // SciPy had only 32-bit builds until it gained this function.
  if (nb::hasattr(blas, "_blas_int_size")) {
    found.integer_bytes = nb::cast<int>(blas.attr("_blas_int_size")());
  }
  found.library = dlopen(nb::str(lapack.attr("__file__")).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return found;
}

/// Takes no lock, since an import may wait for a thread that comes here too. Threads that race each
/// make a table, and the first one stays.
const Scipy& scipy() {
  static constinit std::atomic<const Scipy*> loaded{nullptr};
  if (loaded == nullptr) {
    const nb::gil_scoped_acquire gil;
    auto fresh = std::make_unique<const Scipy>(import_scipy());
    const Scipy* none = nullptr;
    if (loaded.compare_exchange_strong(none, fresh.get())) return *fresh.release();
  }
  return *loaded;
}

void* find_routine(const char* name) {
  const auto found = scipy().routines.find(name);
  if (found != scipy().routines.end()) return found->second;
  throw Error(std::string("SciPy has no LAPACK or BLAS routine ") + name);
}

}  // namespace

void python::load_lapack() { scipy(); }

detail::cpu::LapackProvider detail::cpu::lapack_provider() {
  return {.find = find_routine, .integer_bytes = scipy().integer_bytes, .library = scipy().library};
}

}  // namespace matstack
