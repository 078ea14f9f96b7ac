// Matrix products with vectors along the rows of a and the columns of b, as in a covariance a aᴴ
// or a matrix times a vector. Nothing is copied, and a narrow product still fills the registers.
#pragma once

#include <cstdint>

#include "cpu/lanes/matmul_transfer.h"
#include "cpu/lanes/native.h"
#include "cpu/plan.h"
#include "cpu/tuning.h"
#include "kernels/arena.h"
#include "kernels/matmul.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
class DotMatmul {
 public:
  static bool takes(const MatmulProblem& problem) {
    return cpu::suits_dot_products(problem, kParts<T>) && problem.a.cols * kParts<T> >= kWidth;
  }

  static cpu::Plan<MatmulProblem> plan() { return {run, 1, 0}; }

 private:
  using S = RealOf<T>;
  using Vector = Native<S>;
  using Mask = decltype(Vector{} < Vector{});
  static constexpr int kWidth = kVectorBytes / sizeof(S);
  /// The side of the largest square of sums that leaves registers for the operands.
  static constexpr int kSide = (kRegisters == 32 ? 4 : 3) - (kIsComplex<T> ? 1 : 0);
  /// Beyond this many scalars, the processor follows a row by itself.
  static constexpr int kLongestPrefetch = 1024 / sizeof(S);

  /// One product's operands. Rows of a and columns of b are `length` scalars long.
  struct Product {
    const S* a;
    const S* b;
    S* c;
    std::int64_t a_row, b_col, c_row, c_col, c_imag;
    int rows, cols, length;
    /// The last vector overlaps its neighbour, and these of its lanes are new.
    Mask unseen;
    /// What multiplies a·b, and a·b with b's parts exchanged. They hold the conjugations.
    Vector signs[2];
    /// Scalars to the next matrices, which are prefetched.
    std::int64_t a_ahead, b_ahead;
    int prefetched_length;
  };

  static void run(const MatmulProblem& problem, const cpu::WorkRange& range) {
    const auto& [a, b, c] = problem;
    Product product = describe(problem, range.grid.rank - 1);
    for (std::int64_t matrix = range.begin; matrix < range.end; ++matrix) {
      product.a = static_cast<const S*>(a.data) + a.offset(range.grid, matrix);
      product.b = static_cast<const S*>(b.data) + b.offset(range.grid, matrix);
      product.c = static_cast<S*>(c.data) + c.offset(range.grid, matrix);
      multiply_rows<kSide>(product, 0);
    }
  }

  static Product describe(const MatmulProblem& problem, int inner_axis) {
    const auto& [a, b, c] = problem;
    Product product{};
    product.rows = extent(a.rows);
    product.cols = extent(b.cols);
    product.length = extent(a.cols) * kParts<T>;
    product.a_row = a.row_stride;
    product.b_col = b.col_stride;
    product.c_row = c.row_stride;
    product.c_col = c.col_stride;
    product.c_imag = c.imag_offset;
    product.a_ahead = a.step(inner_axis);
    product.b_ahead = b.step(inner_axis);
    product.prefetched_length =
        product.length < kLongestPrefetch ? product.length : kLongestPrefetch;
    const S a_sign = a.conjugate ? -1 : 1;
    const S b_sign = b.conjugate ? -1 : 1;
    const S c_sign = c.conjugate ? -1 : 1;
    for (int lane = 0; lane < kWidth; ++lane) {
      product.unseen[lane] = lane >= kWidth - product.length % kWidth ? -1 : 0;
      product.signs[0][lane] = lane % 2 == 0 ? 1 : -a_sign * b_sign;
      product.signs[1][lane] = c_sign * (lane % 2 == 0 ? b_sign : a_sign);
    }
    return product;
  }

  /// Takes as many bands of `Rows` as fit, and halves that for the rest.
  template <int Rows>
  MATSTACK_INLINE static void multiply_rows(const Product& product, int row) {
    for (; row + Rows <= product.rows; row += Rows) {
      prefetch_runs(product.a + product.a_ahead + row * product.a_row, product.a_row, Rows,
                    product.prefetched_length);
      multiply_columns<Rows, kSide>(product, row, 0);
    }
    if constexpr (Rows > 1) multiply_rows<(Rows + 1) / 2>(product, row);
  }

  template <int Rows, int Cols>
  MATSTACK_INLINE static void multiply_columns(const Product& product, int row, int col) {
    for (; col + Cols <= product.cols; col += Cols) {
      if (row == 0) {
        prefetch_runs(product.b + product.b_ahead + col * product.b_col, product.b_col, Cols,
                      product.prefetched_length);
      }
      multiply_block<Rows, Cols>(product, row, col);
    }
    if constexpr (Cols > 1) multiply_columns<Rows, (Cols + 1) / 2>(product, row, col);
  }

  template <int Rows, int Cols>
  MATSTACK_INLINE static void multiply_block(const Product& product, int row, int col) {
    constexpr int kCount = Rows * Cols * kParts<T>;
    constexpr int kGroup = kSegmentLanes<S>;
    Vector sums[(kCount + kGroup - 1) / kGroup * kGroup] = {};
    const S* const a = product.a + row * product.a_row;
    const S* const b = product.b + col * product.b_col;
    const auto accumulate = [&](int first, Mask kept) __attribute__((always_inline)) {
      // Both factors are masked, because 0 times infinity is not 0.
      const auto load = [&](const S* from) {
        return bit_cast<Vector>(load_unaligned<Mask>(from + first) & kept);
      };
      Vector columns[Cols][kParts<T>];
      MATSTACK_UNROLL
      for (int j = 0; j < Cols; ++j) {
        columns[j][0] = load(b + j * product.b_col);
        if constexpr (kIsComplex<T>) columns[j][1] = exchange_lanes<1>(columns[j][0]);
      }
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const Vector factor = load(a + i * product.a_row);
        MATSTACK_UNROLL
        for (int k = 0; k < Cols * kParts<T>; ++k) {
          sums[i * Cols * kParts<T> + k] += factor * columns[k / kParts<T>][k % kParts<T>];
        }
      }
    };
    int first = 0;
    for (; first + kWidth <= product.length; first += kWidth) accumulate(first, ~Mask{});
    if (first < product.length) accumulate(product.length - kWidth, product.unseen);

    S* const c = product.c + row * product.c_row + col * product.c_col;
    MATSTACK_UNROLL
    for (int start = 0; start < kCount; start += kGroup) {
      Vector group[kGroup];
      MATSTACK_UNROLL
      for (int k = 0; k < kGroup; ++k) {
        group[k] = kIsComplex<T> ? sums[start + k] * product.signs[k % 2] : sums[start + k];
      }
      const Segment<S> totals = add_lanes(group);
      MATSTACK_UNROLL
      for (int k = 0; k < kGroup; ++k) {
        const int element = (start + k) / kParts<T>;
        if (element >= Rows * Cols) break;
        c[element / Cols * product.c_row + element % Cols * product.c_col +
          k % kParts<T> * product.c_imag] = totals[k];
      }
    }
  }

  /// Neighbours are added first, so that the diagonal of a aᴴ comes out exactly real.
  MATSTACK_INLINE static Segment<S> add_lanes(Vector (&group)[kSegmentLanes<S>]) {
    transpose_segments<S>(group);
    Vector partial = group[0] + group[1];
    if constexpr (kSegmentLanes<S> == 4) partial += group[2] + group[3];
    if constexpr (kSegments == 4) partial += exchange_lanes<kWidth / 2>(partial);
    Segment<S> segments[kSegments];
    split_segments<S>(partial, segments);
    if constexpr (kSegments > 1) segments[0] += segments[1];
    return segments[0];
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
