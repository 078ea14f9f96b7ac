// From a run-time DType to the kernels' element type.
#pragma once

#include <cstdint>
#include <type_traits>

#include "matstack/detail/complex.h"
#include "matstack/types.h"

namespace matstack::detail {

/// Calls `visitor(std::type_identity<T>{})` for a floating dtype.
template <class Visitor>
decltype(auto) visit_floating(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(std::type_identity<float>{});
  if (dtype == DType::float64) return visitor(std::type_identity<double>{});
  if (dtype == DType::complex64) return visitor(std::type_identity<Complex<float>>{});
  return visitor(std::type_identity<Complex<double>>{});
}

/// The same, for any dtype.
template <class Visitor>
decltype(auto) visit(DType dtype, const Visitor& visitor) {
  if (dtype == DType::int32) return visitor(std::type_identity<std::int32_t>{});
  if (dtype == DType::int64) return visitor(std::type_identity<std::int64_t>{});
  if (dtype == DType::boolean) return visitor(std::type_identity<bool>{});
  return visit_floating(dtype, visitor);
}

}  // namespace matstack::detail
