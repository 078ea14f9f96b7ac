// Matrix products with vectors along the rows of a and the columns of b, as in a covariance a aᴴ
// or a matrix times a vector. A narrow product still fills the registers, and at most its narrow
// factor is copied.
#pragma once

#include <cstdint>

#include "cpu/lanes/lane_sums.h"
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
    return cpu::suits_dot_products(problem, kParts<T>, kWidth);
  }

  static cpu::Plan<MatmulProblem> plan(const MatmulProblem& problem) {
    const std::int64_t copied = (has_contiguous_rows(problem.a) ? 0 : problem.a.rows) +
                                (has_contiguous_rows(problem.b.transposed()) ? 0 : problem.b.cols);
    return {run, 1, static_cast<int>(copied * problem.a.cols * static_cast<int>(sizeof(T)))};
  }

 private:
  using S = RealOf<T>;
  using Vector = Native<S>;
  using Mask = decltype(Vector{} < Vector{});
  static constexpr int kWidth = kVectorBytes / sizeof(S);
  /// The side of the largest square of sums that leaves registers for the operands.
  static constexpr int kSide = (kRegisters == 32 ? 4 : 3) - (kIsComplex<T> ? 1 : 0);
  /// So many sums hide their own latency.
  static constexpr int kRowsByOneColumn = 8 / kParts<T>;
  /// Any more scalars of the next matrix would crowd the cache.
  static constexpr int kMostPrefetched = (16 << 10) / sizeof(S);
  /// Beyond this many scalars, the processor follows a row by itself.
  static constexpr int kLongestPrefetch = 1024 / sizeof(S);

  /// One product's operands. Rows of a and columns of b are `length` scalars long.
  struct Product {
    const S* a;
    const S* b;
    S* c;
    std::int64_t a_row, b_col, c_row, c_col, c_imag;
    /// Down its columns.
    bool c_is_contiguous;
    int rows, cols, length;
    /// The last vector overlaps its neighbour, and these of its lanes are new.
    Mask unseen;
    /// What multiplies a·b, and a·b with b's parts exchanged. They hold the conjugations.
    Vector signs[2];
    /// Scalars to the next matrices, which are prefetched unless these are 0.
    std::int64_t a_ahead, b_ahead;
    int prefetched_length;
  };

  static bool has_contiguous_rows(const Operand& x) {
    return x.col_stride == kParts<T> && (!kIsComplex<T> || x.imag_offset == 1);
  }

  /// Returns the rows of the matrix at `offset`, or else a dense copy that is not conjugated.
  MATSTACK_INLINE static const S* contiguous_rows(const Operand& x, std::int64_t offset, S* copy) {
    const S* const from = static_cast<const S*>(x.data) + offset;
    if (has_contiguous_rows(x)) return from;
    for (std::int64_t i = 0; i < x.rows; ++i) {
      for (int part = 0; part < kParts<T>; ++part) {
        const S* const row = from + i * x.row_stride + part * x.imag_offset;
        S* const to = copy + i * x.cols * kParts<T> + part;
        for (std::int64_t k = 0; k < x.cols; ++k) to[k * kParts<T>] = row[k * x.col_stride];
      }
    }
    return copy;
  }

  static void run(const MatmulProblem& problem, const cpu::WorkRange& range) {
    const auto& [a, b, c] = problem;
    const Operand columns = b.transposed();
    S* const copy = static_cast<S*>(range.scratch);
    Product product = describe(problem, range.grid.rank - 1);
    for (std::int64_t matrix = range.begin; matrix < range.end; ++matrix) {
      product.a = contiguous_rows(a, a.offset(range.grid, matrix), copy);
      product.b = contiguous_rows(columns, b.offset(range.grid, matrix), copy);
      product.c = static_cast<S*>(c.data) + c.offset(range.grid, matrix);
      if (product.cols == 1) {
        multiply_rows<kRowsByOneColumn, 1>(product, 0);
      } else {
        multiply_rows<kSide, kSide>(product, 0);
      }
    }
  }

  static Product describe(const MatmulProblem& problem, int inner_axis) {
    const auto& [a, b, c] = problem;
    Product product{};
    product.rows = extent(a.rows);
    product.cols = extent(b.cols);
    product.length = extent(a.cols) * kParts<T>;
    product.a_row = has_contiguous_rows(a) ? a.row_stride : product.length;
    product.b_col = has_contiguous_rows(b.transposed()) ? b.col_stride : product.length;
    product.c_row = c.row_stride;
    product.c_col = c.col_stride;
    product.c_imag = c.imag_offset;
    product.c_is_contiguous = c.row_stride == kParts<T> && (!kIsComplex<T> || c.imag_offset == 1);
    product.prefetched_length =
        product.length < kLongestPrefetch ? product.length : kLongestPrefetch;
    // Of a tall matrix, later rows are prefetched instead, unless they are long.
    const bool tall = a.rows * product.prefetched_length > kMostPrefetched;
    const std::int64_t later_rows = product.length <= kLongestPrefetch ? 16 * a.row_stride : 0;
    product.a_ahead = tall ? later_rows : a.step(inner_axis);
    product.b_ahead = b.cols * product.prefetched_length > kMostPrefetched ? 0 : b.step(inner_axis);
    if (!has_contiguous_rows(a)) product.a_ahead = 0;
    if (!has_contiguous_rows(b.transposed())) product.b_ahead = 0;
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

  /// Takes as many bands of `Rows` as fit, and halves that for the rest. Beside one column the
  /// rest is one band, since fewer sums would wait on their latency.
  template <int Rows, int Cols>
  MATSTACK_INLINE static void multiply_rows(const Product& product, int row) {
    for (; row + Rows <= product.rows; row += Rows) {
      const S* const ahead = product.a + product.a_ahead + row * product.a_row;
      if (product.a_ahead != 0 && product.a_row == product.prefetched_length) {
        prefetch_runs(ahead, 0, 1, Rows * product.prefetched_length);
      } else if (product.a_ahead != 0) {
        prefetch_runs(ahead, product.a_row, Rows, product.prefetched_length);
      }
      multiply_columns<Rows, Cols>(product, row, 0);
    }
    if constexpr (Rows > 1)
      multiply_rows<Cols == 1 ? Rows - 1 : (Rows + 1) / 2, Cols>(product, row);
  }

  template <int Rows, int Cols>
  MATSTACK_INLINE static void multiply_columns(const Product& product, int row, int col) {
    for (; col + Cols <= product.cols; col += Cols) {
      if (row == 0 && product.b_ahead != 0) {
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
      const Segment<S> totals = lane_sums<S>(group);
      if (Cols == 1 && start + kGroup <= kCount && product.c_is_contiguous) {
        store_unaligned(c + start, totals);
        continue;
      }
      MATSTACK_UNROLL
      for (int k = 0; k < kGroup; ++k) {
        const int element = (start + k) / kParts<T>;
        if (element >= Rows * Cols) break;
        c[element / Cols * product.c_row + element % Cols * product.c_col +
          k % kParts<T> * product.c_imag] = totals[k];
      }
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
