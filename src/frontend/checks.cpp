#include "frontend/checks.h"

#include <new>

#include "core/dtype.h"
#include "frontend/device.h"
#include "matstack/error.h"

namespace matstack::detail {

void Checks::run_on(Device device) {
  require_usable(device, function_);
  if (execution_.context.threads < 0) {
    reject("context.threads is " + std::to_string(execution_.context.threads) +
           ", expected 0 or more");
  }
  execution_.device = device;
  has_device_ = true;
}

void Checks::require_addressable(const char* name, const Array& array) {
  if (!has_device_) run_on(array.device);
  if (array.device != execution_.device) {
    reject(name + (" is on " + to_string(array.device)) + ", expected " +
           to_string(execution_.device) + " like the first argument");
  }
  const std::size_t alignment = scalar_size(array.dtype);
  if (reinterpret_cast<std::uintptr_t>(array.data) % alignment != 0 && !array.empty()) {
    reject(name + (" is misaligned, expected an address that is a multiple of " +
                   std::to_string(alignment)));
  }
}

void Checks::require_writable(const char* name, const Array& array) {
  require_addressable(name, array);
  if (may_overlap_itself(array)) {
    reject(std::string(name) + " has overlapping strides, expected memory for each element");
  }
}

void Checks::rethrow_naming_function() const {
  try {
    throw;
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(function_ + std::string(": ") + error.what());
  } catch (const std::bad_alloc&) {
    throw OutOfMemoryError(function_ + std::string(": out of memory"));
  }
}

void Checks::reject(const std::string& complaint) const {
  throw ArgumentError(function_ + (": " + complaint));
}

void Checks::reject_shape(const char* name, const Array& array, const std::string& wanted) const {
  reject(name + (" has shape " + to_string(array.shape)) + ", expected " + wanted);
}

void Checks::reject_dtype(const char* name, const Array& array, const std::string& wanted) const {
  throw TypeError(function_ + std::string(": ") + name + " has type " + to_string(array.dtype) +
                  ", expected " + wanted);
}

}  // namespace matstack::detail
