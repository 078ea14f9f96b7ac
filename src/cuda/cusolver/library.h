// cuBLAS and cuSOLVER, loaded at first use, so that matstack itself needs neither to start.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <string>
#include <type_traits>
#include <utility>

#include "matstack/error.h"
#include "vendor_route/conventions.h"

namespace matstack::detail::cuda::cusolver {

/// cuSOLVER's status for a fault of its own, which geev returns for some finite matrices.
class InternalError : public Error {
 public:
  using Error::Error;
};

/// These throw OutOfMemoryError, ArgumentError or Error.
void check_status(cublasStatus_t status, const std::string& routine);
void check_status(cusolverStatus_t status, const std::string& routine);

/// Throws if it cannot, saying that `users` need it.
void* open_library(const std::string& stem, int version, const std::string& users);

/// A routine of the library that its name starts with. Throws if either cannot be found.
void* find_routine(const std::string& name);
/// Throws only if the library cannot be found.
bool has_routine(const std::string& name);

template <class Signature>
class Routine;

/// Converts untyped pointers and 64-bit sizes to what the routine takes, and throws if it fails.
template <class Status, class... Parameters>
class Routine<Status(Parameters...)> {
 public:
  explicit Routine(std::string name)
      : name_(std::move(name)),
        function_(reinterpret_cast<Status (*)(Parameters...)>(find_routine(name_))) {}

  template <class... Args>
  void operator()(Args... args) const {
    check_status(function_(convert<Parameters>(args)...), name_);
  }

 private:
  template <class Parameter, class Arg>
  Parameter convert(Arg arg) const {
    if constexpr (std::is_same_v<Arg, vendor_route::Index>) {
      vendor_route::checked_size(arg, sizeof(Parameter), name_.c_str());
    }
    return static_cast<Parameter>(arg);
  }

  std::string name_;
  Status (*function_)(Parameters...);
};

/// From the name of a complex128 routine, that of the same routine for `dtype`.
std::string name_for(std::string name, DType dtype);

}  // namespace matstack::detail::cuda::cusolver

/// Give the exported name, with any _v2: the headers' macros are not expanded here.
#define MATSTACK_ROUTINE(name) Routine<decltype(name)>(#name)
/// The four types' signatures differ only in what their pointers point to.
#define MATSTACK_TYPED_ROUTINE(name, dtype) Routine<decltype(name)>(name_for(#name, dtype))
