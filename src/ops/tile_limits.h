// The largest matrices of the kernels that keep tiles at any size.
#pragma once

#include <string>

#include "frontend/call.h"

namespace matstack::detail::ops {

/// A tile counts its scalars in 32 bits.
inline constexpr std::int64_t kMostTileElements = 1'000'000'000;

/// `array` is the argument that makes one this large.
inline void require_tile(const Call& call, const char* name, const Array& array, std::int64_t rows,
                         std::int64_t cols) {
  if (rows == 0 || cols <= kMostTileElements / rows) return;
  call.reject_shape(
      name, array,
      "one that needs no matrix of more than " + std::to_string(kMostTileElements) + " elements");
}

/// Kernels hold the index of a pivot in the matrix's real type.
inline void require_exact_indices(const Call& call, const char* name, const Array& array,
                                  std::int64_t count) {
  constexpr std::int64_t kMostInSingle = 1 << 24;
  if (count <= kMostInSingle || array.dtype == DType::float64 || array.dtype == DType::complex128)
    return;
  call.reject_shape(name, array,
                    "at most " + std::to_string(kMostInSingle) +
                        " lines to choose pivots from, in single precision");
}

}  // namespace matstack::detail::ops
