// One element of an Operand, wherever its parts lie.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/operand.h"
#include "matstack/detail/complex.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// `offset` counts scalars from the operand's data.
template <class T>
MATSTACK_INLINE T read_element(const Operand& from, std::int64_t offset) {
  const auto* const at = static_cast<const RealOf<T>*>(from.data) + offset;
  if constexpr (kIsComplex<T>) {
    return {at[0], from.conjugate ? -at[from.imag_offset] : at[from.imag_offset]};
  } else {
    return at[0];
  }
}

template <class T>
MATSTACK_INLINE void write_element(const Operand& to, std::int64_t offset, T value) {
  auto* const at = static_cast<RealOf<T>*>(to.data) + offset;
  if constexpr (kIsComplex<T>) {
    at[0] = value.re;
    at[to.imag_offset] = to.conjugate ? -value.im : value.im;
  } else {
    at[0] = value;
  }
  if constexpr (std::is_same_v<T, std::int32_t>) {
    if (value != 0 && to.error_flag != nullptr) *to.error_flag = 1;
  }
}

/// Scalars from a matrix's first element to element (i, j).
MATSTACK_INLINE std::int64_t element_offset(const Operand& operand, std::int64_t i,
                                            std::int64_t j) {
  return i * operand.row_stride + j * operand.col_stride;
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
