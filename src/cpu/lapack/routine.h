// Calls into the provider's LAPACK and BLAS, for any of the four types and either integer size.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include "cpu/lapack_provider.h"
#include "matstack/types.h"
#include "vendor_route/chunk.h"

namespace matstack::detail::cpu::lapack {

/// The value that `make` gave first. Unlike a local static it holds no lock meanwhile, which would
/// deadlock with Python's GIL, so racing threads may each run `make`.
template <class T, class Make>
const T& first_made(std::atomic<const T*>& slot, const Make& make) {
  const T* found = slot.load();
  if (found != nullptr) return *found;
  const T* const made = new T(make());
  if (slot.compare_exchange_strong(found, made)) return *made;
  delete made;
  return *found;
}

/// Calls lapack_provider() at first use, and caches the result.
const LapackProvider& provider();

/// A Fortran argument. Scalars live here, so that they have an address during the call.
class Argument {
 public:
  Argument(const void* pointer) : pointer_(pointer) {}
  Argument(char flag) : value_(flag), is_scalar_(true) {}
  Argument(vendor_route::Index size) : value_(size), is_scalar_(true) {}

  [[nodiscard]] const void* address(const char* routine) const;

 private:
  // So that the first bytes of a 64-bit value are the same value as an int or a char.
  static_assert(std::endian::native == std::endian::little);

  const void* pointer_ = nullptr;
  vendor_route::Index value_ = 0;
  bool is_scalar_ = false;
};

/// A routine of one type, ready to call.
class Function {
 public:
  Function(void* address, const char* name) : address_(address), name_(name) {}

  [[nodiscard]] const char* name() const { return name_; }

  template <class... Args>
  void operator()(const Args&... args) const {
    using Signature = void(std::conditional_t<true, const void*, Args>...);
    reinterpret_cast<Signature*>(address_)(Argument(args).address(name_)...);
  }

  /// For LAPACK, whose last argument is `info`. Returns that, and throws if it reports a misuse.
  template <class... Args>
  std::int32_t with_info(const Args&... args) const {
    std::int64_t info = 0;
    (*this)(args..., &info);
    return checked_info(static_cast<std::int32_t>(info));
  }

 private:
  [[nodiscard]] std::int32_t checked_info(std::int32_t info) const;

  void* address_;
  const char* name_;
};

/// A routine of all four types. Each address is looked up at first need, which is always in a
/// workspace query, and so on the calling thread.
class Routine {
 public:
  /// Names without the type's letter.
  constexpr explicit Routine(const char* name) : Routine(name, name) {}
  constexpr Routine(const char* real_name, const char* complex_name)
      : real_name_(real_name), complex_name_(complex_name) {}

  Function operator[](DType dtype);

 private:
  const char* real_name_;
  const char* complex_name_;
  std::atomic<void*> addresses_[4] = {};
};

}  // namespace matstack::detail::cpu::lapack
