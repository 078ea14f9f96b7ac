// Products with very short sums and hardly any columns, such as a small matrix times a vector.
// Neither would fill a register, so this keeps a column of b in scalars, and runs down the rows.
#pragma once

#include <cstdint>

#include "cpu/lanes/native.h"
#include "cpu/plan.h"
#include "kernels/element.h"
#include "kernels/matmul.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Deeper sums fill a vector of DotMatmul's.
template <class T>
inline constexpr int kDeepestShortMatmul = kVectorBytes > 32 && sizeof(RealOf<T>) == 4
                                               ? 64 / sizeof(T) - 1
                                               : 8 / kParts<T>;

template <class T, int Depth>
class ShortMatmul {
 public:
  static cpu::Plan<MatmulProblem> plan() { return {run, 1, 0}; }

 private:
  using S = RealOf<T>;

  static void run(const MatmulProblem& problem, const cpu::WorkRange& range) {
    auto [a, b, c] = problem;
    // Conjugating all three changes nothing, and spares the inner loop from conjugating a.
    b.conjugate = b.conjugate != a.conjugate;
    c.conjugate = c.conjugate != a.conjugate;
    a.conjugate = false;
    for (std::int64_t matrix = range.begin; matrix < range.end; ++matrix) {
      const std::int64_t a_start = problem.a.offset(range.grid, matrix);
      const std::int64_t b_start = problem.b.offset(range.grid, matrix);
      const std::int64_t c_start = problem.product.offset(range.grid, matrix);
      for (std::int64_t j = 0; j < b.cols; ++j) {
        T column[Depth];
        MATSTACK_UNROLL
        for (int k = 0; k < Depth; ++k)
          column[k] = read_element<T>(b, b_start + element_offset(b, k, j));
        for (std::int64_t i = 0; i < a.rows; ++i) {
          // The real and the imaginary parts of a's row, each times the column. The other kernels
          // keep them apart too, and so round alike.
          T sums[kParts<T>] = {};
          MATSTACK_UNROLL
          for (int k = 0; k < Depth; ++k) {
            const T entry = read_element<T>(a, a_start + element_offset(a, i, k));
            sums[0] = sums[0] + column[k] * real(entry);
            if constexpr (kIsComplex<T>) sums[1] = sums[1] + column[k] * entry.im;
          }
          if constexpr (kIsComplex<T>) sums[0] = sums[0] + T{-sums[1].im, sums[1].re};
          write_element(c, c_start + element_offset(c, i, j), sums[0]);
        }
      }
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
