// Fully unrolled products of the smallest squares, where RowMatmul's loops would cost more than
// their work.
#pragma once

#include <cstdint>

#include "cpu/lanes/native.h"
#include "cpu/plan.h"
#include "kernels/matmul.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr int kLargestFixedMatmul = 7;
inline constexpr int kLargestStridedMatmul = 4;

/// Without `Dense`, the factors may be transposed, conjugated or in any other layout.
template <class T, int N, bool Dense>
class FixedMatmul {
 public:
  static bool takes(const MatmulProblem& problem) {
    const auto is_dense = [](const Operand& x) {
      return x.rows == N && x.cols == N && x.row_stride == kLength && x.col_stride == kParts<T> &&
             (!kIsComplex<T> || (x.imag_offset == 1 && !x.conjugate));
    };
    return is_dense(problem.product) &&
           (Dense ? is_dense(problem.a) && is_dense(problem.b) : problem.a.cols == N);
  }

  static cpu::Plan<MatmulProblem> plan() { return {run, 1, 0}; }

 private:
  using S = RealOf<T>;
  /// Scalars in a row, and in the widest vector that it fills.
  static constexpr int kLength = N * kParts<T>;
  static constexpr int kWidth = [] {
    int width = kVectorBytes / sizeof(S);
    while (width > kLength) width /= 2;
    return width;
  }();
  using Vector = Native<S, kWidth * sizeof(S)>;

  struct Layout {
    std::int64_t row, col, imag;
    S sign;

    explicit Layout(const Operand& x)
        : row(Dense ? kLength : x.row_stride),
          col(Dense ? kParts<T> : x.col_stride),
          imag(Dense ? 1 : x.imag_offset),
          sign(!Dense && x.conjugate ? -1 : 1) {}

    /// The offset of scalar k in row i.
    [[nodiscard]] MATSTACK_INLINE std::int64_t offset(int i, int k) const {
      return i * row + k / kParts<T> * col + k % kParts<T> * imag;
    }
  };

  static void run(const MatmulProblem& problem, const cpu::WorkRange& range) {
    const Grid& grid = range.grid;
    const int axis = grid.rank - 1;
    const std::int64_t a_step = problem.a.step(axis);
    const std::int64_t b_step = problem.b.step(axis);
    const std::int64_t c_step = problem.product.step(axis);
    const Layout a_layout(problem.a);
    const Layout b_layout(problem.b);
    for (std::int64_t matrix = range.begin; matrix < range.end;) {
      const auto start = [&](const Operand& x) {
        return static_cast<S*>(x.data) + x.offset(grid, matrix);
      };
      const S* a = start(problem.a);
      const S* b = start(problem.b);
      S* c = start(problem.product);
      const std::int64_t axis_end = (matrix / grid.extents[axis] + 1) * grid.extents[axis];
      const std::int64_t end = axis_end < range.end ? axis_end : range.end;
      for (; matrix < end; ++matrix, a += a_step, b += b_step, c += c_step) {
        multiply(a, a_layout, b, b_layout, c);
      }
    }
  }

  /// A row's last vector overlaps its neighbour.
  MATSTACK_INLINE static void multiply(const S* a, Layout a_layout, const S* b, Layout b_layout,
                                       S* c) {
    MATSTACK_UNROLL
    for (int next = 0; next < kLength; next += kWidth) {
      const int first = next + kWidth < kLength ? next : kLength - kWidth;
      Vector rows[N][kParts<T>];
      MATSTACK_UNROLL
      for (int k = 0; k < N; ++k) {
        rows[k][0] = load_row(b, b_layout, k, first);
        if constexpr (kIsComplex<T>) rows[k][1] = times_i(rows[k][0]) * a_layout.sign;
      }
      MATSTACK_UNROLL
      for (int i = 0; i < N; ++i) {
        Vector sum{};
        MATSTACK_UNROLL
        for (int k = 0; k < kLength; ++k)
          sum += a[a_layout.offset(i, k)] * rows[k / kParts<T>][k % kParts<T>];
        store_unaligned(c + i * kLength + first, sum);
      }
    }
  }

  MATSTACK_INLINE static Vector load_row(const S* b, Layout layout, int row, int first) {
    if constexpr (Dense) {
      return load_unaligned<Vector>(b + row * kLength + first);
    } else {
      return gather(b, layout, row, first, std::make_integer_sequence<int, kWidth>{});
    }
  }

  template <int... I>
  MATSTACK_INLINE static Vector gather(const S* b, Layout layout, int row, int first,
                                       std::integer_sequence<int, I...> /*lanes*/) {
    return Vector{b[layout.offset(row, first + I)]...} *
           Vector{(I % kParts<T> == 0 ? 1 : layout.sign)...};
  }

  MATSTACK_INLINE static Vector times_i(Vector x) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return exchange_lanes<1>(x) * Vector{(I % 2 == 0 ? -1 : 1)...};
    }
    (std::make_integer_sequence<int, kWidth>{});
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
