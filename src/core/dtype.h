// Relations between element types.
#pragma once

#include <cstddef>

#include "matstack/types.h"

namespace matstack::detail {

constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}

constexpr bool is_floating(DType dtype) {
  return is_complex(dtype) || dtype == DType::float32 || dtype == DType::float64;
}

constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::complex64) return DType::float32;
  return dtype == DType::complex128 ? DType::float64 : dtype;
}

constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::float32 ? DType::complex64 : DType::complex128;
}

/// Real scalars in one element.
constexpr int parts_of(DType dtype) { return is_complex(dtype) ? 2 : 1; }

constexpr std::size_t scalar_size(DType dtype) {
  if (dtype == DType::boolean) return 1;
  return real_dtype(dtype) == DType::float64 || dtype == DType::int64 ? 8 : 4;
}

}  // namespace matstack::detail
