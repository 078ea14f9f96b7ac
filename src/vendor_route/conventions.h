// The conventions that LAPACK, BLAS and their GPU counterparts share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "core/dtype.h"
#include "matstack/error.h"
#include "vendor_route/matrices.h"

namespace matstack::detail::vendor_route {

/// The letter that starts a routine's name.
inline char letter_of(DType dtype) {
  if (is_complex(dtype)) return dtype == DType::complex64 ? 'c' : 'z';
  return dtype == DType::float32 ? 's' : 'd';
}

/// The address of a constant of this type, for an `alpha` or a `beta`.
template <int Numerator, int Denominator = 1>
const void* scalar(DType dtype) {
  alignas(16) static constexpr float kSingle[2] = {float{Numerator} / Denominator, 0};
  alignas(16) static constexpr double kDouble[2] = {double{Numerator} / Denominator, 0};
  return real_dtype(dtype) == DType::float32 ? static_cast<const void*>(kSingle) : kDouble;
}

/// Throws ArgumentError if `size` does not fit the vendor's integer.
inline Index checked_size(Index size, std::size_t integer_bytes, const char* routine) {
  if (integer_bytes < sizeof(Index) && size > std::numeric_limits<std::int32_t>::max()) {
    throw ArgumentError("the matrices are too large for " + std::string(routine) + ": a size of " +
                        std::to_string(size) + " does not fit its 32-bit integers");
  }
  return size;
}

}  // namespace matstack::detail::vendor_route
