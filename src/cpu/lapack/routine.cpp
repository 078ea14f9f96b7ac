#include "cpu/lapack/routine.h"

#include <string>

#include "core/dtype.h"
#include "matstack/error.h"
#include "vendor_route/conventions.h"

namespace matstack::detail::cpu::lapack {

const LapackProvider& provider() {
  static constinit std::atomic<const LapackProvider*> slot{nullptr};
  return first_made(slot, lapack_provider);
}

const void* Argument::address(const char* routine) const {
  if (!is_scalar_) return pointer_;
  vendor_route::checked_size(value_, static_cast<std::size_t>(provider().integer_bytes), routine);
  return &value_;
}

std::int32_t Function::checked_info(std::int32_t info) const {
  if (info < 0) {
    throw Error(std::string("LAPACK's ") + name_ + " refused its argument " +
                std::to_string(-info));
  }
  return info;
}

Function Routine::operator[](DType dtype) {
  const char* const name = is_complex(dtype) ? complex_name_ : real_name_;
  std::atomic<void*>& address = addresses_[static_cast<int>(dtype)];
  if (address == nullptr) {
    address = provider().find((vendor_route::letter_of(dtype) + std::string(name)).c_str());
  }
  return {address, name};
}

}  // namespace matstack::detail::cpu::lapack
