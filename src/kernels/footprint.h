// Whether a problem is small enough to stay on chip, and roughly what it costs.
#pragma once

#include <cstdint>

#include "kernels/operand.h"

namespace matstack::detail {

inline constexpr std::int64_t kSmallSize = 32;

/// Up to 32×32, or tall or wide with about as many elements: what both back ends keep on chip.
constexpr bool is_small(std::int64_t rows, std::int64_t cols) {
  return rows * cols <= kSmallSize * (kSmallSize + 1);
}

struct Footprint {
  bool small;
  /// Multiply-adds on elements, for one matrix.
  double work;
  /// The shorter side of the matrix that is factored.
  std::int64_t order;
  /// The elements of the problem's largest matrix.
  std::int64_t largest;
};

/// For a factorisation of `a` that does `passes` times the work of a product, and has `result` as
/// its largest other matrix.
constexpr Footprint footprint_of(const Operand& a, double passes, const Operand& result = {}) {
  // Room for the full U of a 65×7 matrix, or for a block of right-hand sides of a 128×8 one.
  constexpr std::int64_t kMostResultElements = 4 * kSmallSize * (kSmallSize + 2);
  const std::int64_t elements = a.rows * a.cols;
  const std::int64_t other = result.rows * result.cols;
  const std::int64_t order = a.rows < a.cols ? a.rows : a.cols;
  return {.small = is_small(a.rows, a.cols) && other <= kMostResultElements,
          .work = (passes * static_cast<double>(elements) + static_cast<double>(other)) *
                  static_cast<double>(order),
          .order = order,
          .largest = elements > other ? elements : other};
}

}  // namespace matstack::detail
