// Matrix products in the caller's layout, with vectors along the rows of b and of the product. It
// is gemm's register-tiled inner kernel without the packing: unlike a factorisation, a small
// product does too little work to repay a copy.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cpu/lanes/matmul_transfer.h"
#include "cpu/lanes/native.h"
#include "cpu/plan.h"
#include "kernels/arena.h"
#include "kernels/element.h"
#include "kernels/matmul.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

struct RowTuning {
  /// A block's prefetches go among its sums, and not after them.
  bool spread_prefetches = false;
  /// A row ends with a vector of half the width, which must cover what whole ones leave.
  bool half_tail = false;
};

/// For rows of at least `Bytes`. A row's last vector overlaps its neighbour, so nothing is masked.
template <class T, int Bytes, RowTuning Tuning = RowTuning{}>
class RowMatmul {
 public:
  static cpu::Plan<MatmulProblem> plan(const MatmulProblem& problem) {
    const std::int64_t copied = (has_contiguous_rows(problem.b) ? 0 : problem.b.rows) +
                                (has_contiguous_rows(problem.product) ? 0 : problem.a.rows);
    return {run, 1, static_cast<int>(copied * problem.b.cols * static_cast<int>(sizeof(T)))};
  }

 private:
  using S = RealOf<T>;
  using Vector = Native<S, Bytes>;
  static constexpr int kWidth = Bytes / sizeof(S);
  /// With two vectors to a row, this fills half of AVX2's registers with sums.
  static constexpr int kRows = kRegisters / 4 / kParts<T>;

  /// One product's operands. Rows of b and c are contiguous, and `length` scalars long.
  struct Product {
    const S* a;
    const S* b;
    S* c;
    std::int64_t a_row, a_col, a_imag, b_row, c_row;
    int rows, depth, length;
    /// What multiplies re(a)·b, and im(a)·b with its parts exchanged. They hold the conjugations.
    Vector direct_signs, crossed_signs;
    /// Scalars to the next matrices, which are prefetched.
    std::int64_t a_ahead, b_ahead, c_ahead;
  };

  static bool has_contiguous_rows(const Operand& operand) {
    return operand.col_stride == kParts<T> && (!kIsComplex<T> || operand.imag_offset == 1);
  }

  static void run(const MatmulProblem& problem, const cpu::WorkRange& range) {
    const Grid& grid = range.grid;
    const Operand& a = problem.a;
    const Operand& b = problem.b;
    const Operand& c = problem.product;
    const bool copy_b = !has_contiguous_rows(b);
    const bool copy_c = !has_contiguous_rows(c);
    Product product = describe(problem, grid.rank - 1);
    // The blocks prefetch what lies where they do in the product, and so miss the rest.
    const NextMatrix<T> next_a(a, grid, a.cols > b.cols);
    const NextMatrix<T> next_b(b, grid, copy_b || b.rows > a.rows);
    T* const b_copy = static_cast<T*>(range.scratch);
    T* const c_copy = b_copy + (copy_b ? b.rows * b.cols : 0);
    std::int64_t copied_from = 0;
    for (std::int64_t matrix = range.begin; matrix < range.end; ++matrix) {
      const std::int64_t b_offset = b.offset(grid, matrix);
      const std::int64_t c_offset = c.offset(grid, matrix);
      if (copy_b && (matrix == range.begin || b_offset != copied_from)) {
        copy_to_rows(b_copy, b, b_offset);
        copied_from = b_offset;
      }
      product.a = static_cast<const S*>(a.data) + a.offset(grid, matrix);
      product.b = copy_b ? reinterpret_cast<S*>(b_copy) : static_cast<S*>(b.data) + b_offset;
      product.c = copy_c ? reinterpret_cast<S*>(c_copy) : static_cast<S*>(c.data) + c_offset;
      next_a.prefetch(product.a);
      next_b.prefetch(static_cast<S*>(b.data) + b_offset);
      if constexpr (Bytes == 64 && std::is_same_v<T, double> && !Tuning.spread_prefetches) {
        multiply_out_of_line(product);
      } else {
        multiply(product);
      }
      if (copy_c) {
        for_each_element(c, [&](std::int64_t flat, std::int64_t offset) {
          write_element(c, c_offset + offset, c_copy[flat]);
        });
      }
    }
  }

  /// Leaves any conjugation to the product's signs.
  MATSTACK_INLINE static void copy_to_rows(T* to, const Operand& b, std::int64_t start) {
    const S* const from = static_cast<const S*>(b.data) + start;
    const int rows = extent(b.rows);
    const int cols = extent(b.cols);
    if (has_contiguous_rows(b.transposed()) && rows * sizeof(T) >= sizeof(Segment<S>)) {
      copy_columns_to_rows<T, Bytes>(reinterpret_cast<S*>(to), from, b.col_stride, rows, cols);
      return;
    }
    for_each_element(b, [&](std::int64_t flat, std::int64_t offset) {
      if constexpr (kIsComplex<T>) {
        to[flat] = {from[offset], from[offset + b.imag_offset]};
      } else {
        to[flat] = from[offset];
      }
    });
  }

  template <class Body>
  MATSTACK_INLINE static void for_each_element(const Operand& operand, Body body) {
    for (std::int64_t i = 0; i < operand.rows; ++i) {
      for (std::int64_t j = 0; j < operand.cols; ++j) {
        body(i * operand.cols + j, element_offset(operand, i, j));
      }
    }
  }

  static Product describe(const MatmulProblem& problem, int inner_axis) {
    const auto& [a, b, c] = problem;
    Product product{};
    product.rows = extent(a.rows);
    product.depth = extent(a.cols);
    product.length = extent(b.cols) * kParts<T>;
    product.a_row = a.row_stride;
    product.a_col = a.col_stride;
    product.a_imag = a.imag_offset;
    product.b_row = has_contiguous_rows(b) ? b.row_stride : product.length;
    product.c_row = has_contiguous_rows(c) ? c.row_stride : product.length;
    product.a_ahead = a.step(inner_axis);
    product.b_ahead = has_contiguous_rows(b) ? b.step(inner_axis) : 0;
    product.c_ahead = c.step(inner_axis);
    const S a_sign = a.conjugate ? -1 : 1;
    const S b_sign = b.conjugate ? -1 : 1;
    const S c_sign = c.conjugate && has_contiguous_rows(c) ? -1 : 1;
    for (int lane = 0; lane < kWidth; ++lane) {
      product.direct_signs[lane] = lane % 2 == 0 ? 1 : b_sign * c_sign;
      product.crossed_signs[lane] = a_sign * (lane % 2 == 0 ? -b_sign : c_sign);
    }
    return product;
  }

  /// GCC then spills fewer addresses, which saves small float64 products a fifth of their time.
  /// Larger ones, and the other types, gain little or lose.
  [[gnu::noinline]] static void multiply_out_of_line(const Product& product) { multiply(product); }

  MATSTACK_INLINE static void multiply(const Product& product) {
    int row = 0;
    if constexpr (kRegisters == 16 && Bytes == kVectorBytes) {
      // Half as many sums again only just fit, and keep both multipliers busy.
      constexpr int kMore = kRows * 3 / 2;
      for (; row + kMore + kRows < product.rows; row += kMore) multiply_rows<kMore>(product, row);
    }
    for (; row + kRows <= product.rows; row += kRows) multiply_rows<kRows>(product, row);
    if constexpr (kRows > 2) {
      for (; row + 2 <= product.rows; row += 2) multiply_rows<2>(product, row);
    }
    if (row < product.rows) multiply_rows<1>(product, row);
  }

  /// The sums of some rows of the product, one vector wide, from the scalar `start` of each.
  template <int Rows, int StripBytes>
  struct Strip {
    using Lanes = Native<S, StripBytes>;
    int start;
    Lanes sums[Rows][kParts<T>] = {};

    MATSTACK_INLINE void add(int i, int part, S factor, const S* b) {
      sums[i][part] += factor * load_unaligned<Lanes>(b + start);
    }

    MATSTACK_INLINE void store(int i, const Product& product, S* c) const {
      Lanes value = sums[i][0];
      if constexpr (kIsComplex<T>) {
        value = value * load_unaligned<Lanes>(&product.direct_signs) +
                exchange_lanes<1>(sums[i][1]) * load_unaligned<Lanes>(&product.crossed_signs);
      }
      store_unaligned(c + start, value);
    }
  };

  template <int Rows>
  MATSTACK_INLINE static void multiply_rows(const Product& product, int row) {
    using Whole = Strip<Rows, Bytes>;
    const int last = product.length - kWidth;
    int first = 0;
    if constexpr (Tuning.half_tail) {
      const Strip<Rows, Bytes / 2> tail{product.length - kWidth / 2};
      for (; first + kWidth < last; first += 2 * kWidth) {
        multiply_block<Rows>(product, row, Whole{first}, Whole{first + kWidth});
      }
      if (first < last) {
        multiply_block<Rows>(product, row, Whole{first}, tail);
      } else {
        multiply_block<Rows>(product, row, tail);
      }
    } else {
      for (; first < last; first += 2 * kWidth) {
        const int second = first + kWidth < last ? first + kWidth : last;
        multiply_block<Rows>(product, row, Whole{first}, Whole{second});
      }
      if (first < product.length) multiply_block<Rows>(product, row, Whole{last});
    }
  }

  template <int Rows, class... Strips>
  MATSTACK_INLINE static void multiply_block(const Product& product, int row, Strips... strips) {
    if constexpr (Tuning.spread_prefetches) {
      const int terms = product.depth / Rows;
      for (int i = 0; i < Rows; ++i) {
        prefetch_row(product, row + i, {strips.start...});
        const int end = i + 1 < Rows ? (i + 1) * terms : product.depth;
        add_terms<Rows>(product, row, i * terms, end, strips...);
      }
    } else {
      add_terms<Rows>(product, row, 0, product.depth, strips...);
    }
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      if constexpr (!Tuning.spread_prefetches) prefetch_row(product, row + i, {strips.start...});
      (strips.store(i, product, product.c + (row + i) * product.c_row), ...);
    }
  }

  template <int Rows, class... Strips>
  MATSTACK_INLINE static void add_terms(const Product& product, int row, int begin, int end,
                                        Strips&... strips) {
    const S* a = product.a + row * product.a_row + begin * product.a_col;
    const S* b = product.b + begin * product.b_row;
    for (int k = begin; k < end; ++k, a += product.a_col, b += product.b_row) {
      MATSTACK_UNROLL
      for (int i = 0; i < Rows; ++i) {
        MATSTACK_UNROLL
        for (int part = 0; part < kParts<T>; ++part) {
          (strips.add(i, part, a[i * product.a_row + part * product.a_imag], b), ...);
        }
      }
    }
  }

  /// Asks for every line under a block's row, in the next matrices.
  template <int Count>
  MATSTACK_INLINE static void prefetch_row(const Product& product, std::int64_t row,
                                           const int (&starts)[Count]) {
    MATSTACK_UNROLL
    for (int v = 0; v < Count; v += kCacheLine / Bytes) {
      __builtin_prefetch(product.a + product.a_ahead + row * product.a_row + starts[v]);
      __builtin_prefetch(product.b + product.b_ahead + row * product.b_row + starts[v]);
      __builtin_prefetch(product.c + product.c_ahead + row * product.c_row + starts[v], 1);
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
