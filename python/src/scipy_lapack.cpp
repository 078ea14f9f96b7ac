// LAPACK and BLAS from SciPy, so that the package needs no system library.
#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <string>

#include "cpu/lapack_provider.h"
#include "matstack/error.h"

namespace matstack::detail::cpu {
namespace {

namespace nb = nanobind;

constexpr const char* kLapack = "scipy.linalg.cython_lapack";
constexpr const char* kBlas = "scipy.linalg.cython_blas";

void* find_routine(const char* name) {
  const nb::gil_scoped_acquire gil;
  for (const char* module : {kLapack, kBlas}) {
    const nb::dict capsules = nb::module_::import_(module).attr("__pyx_capi__");
    if (capsules.contains(name)) return nb::cast<nb::capsule>(capsules[name]).data();
  }
  throw Error(std::string("SciPy has no LAPACK or BLAS routine ") + name);
}

}  // namespace

LapackProvider lapack_provider() {
  const nb::gil_scoped_acquire gil;
  const nb::module_ blas = nb::module_::import_(kBlas);
  const nb::str path = nb::module_::import_(kLapack).attr("__file__");
  // SciPy had only 32-bit builds until it gained this function.
  const bool says_size = nb::hasattr(blas, "_blas_int_size");
  return {.find = find_routine,
          .integer_bytes = says_size ? nb::cast<int>(blas.attr("_blas_int_size")()) : 4,
          .library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD)};
}

}  // namespace matstack::detail::cpu
