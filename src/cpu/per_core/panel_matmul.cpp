// Products by panels of b, after Goto and van de Geijn (2008). Unlike BLAS it never copies a, which
// would take most of the time of a tall or narrow product, and a's rows may be anywhere in a stack.
#include "core/visit.h"
#include "cpu/lanes/lane_sums.h"
#include "cpu/lanes/matmul_transfer.h"
#include "cpu/lanes/this_set.h"
#include "cpu/panel_product.h"
#include "cpu/per_core/padded_matrix.h"
#include "kernels/element.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {
namespace {

using cpu::PanelProduct;

MATSTACK_INLINE int at_most(std::int64_t left, int most) {
  return left < most ? extent(left) : most;
}

template <class T>
class PanelMatmul {
 public:
  using S = RealOf<T>;

  /// The last vector of a panel's last row may reach beyond it.
  static constexpr int kScratchBytes = PanelProduct::kPanelBytes + kVectorBytes;

  static void run(const PanelProduct& product, const cpu::WorkRange& range) {
    PanelMatmul kernel(product, range.scratch);
    const std::int64_t blocks = product.blocks_down * product.blocks_across;
    for (std::int64_t item = range.begin; item < range.end; ++item) {
      const std::int64_t block = item % blocks;
      kernel.multiply_block(range.grid, item / blocks * product.sharing,
                            block / product.blocks_across * PanelProduct::kMostRows,
                            block % product.blocks_across * product.block_cols);
    }
  }

 private:
  using Vector = Native<S>;
  using V = Pack<S>;
  static constexpr int kWidth = kLanes<T>;
  /// With two vectors to a row, the sums leave just enough registers for the operands.
  static constexpr int kRows = kRegisters == 32 ? 6 : 6 / kParts<T>;

  /// Terms from `first` on, for the columns from `col` on. Its rows are `length` scalars long.
  struct Panel {
    std::int64_t first;
    std::int64_t col;
    int depth;
    int length;
  };

  PanelMatmul(const PanelProduct& product, void* scratch)
      : product_(product),
        a_(product.operands.a),
        b_(product.operands.b),
        c_(product.operands.product),
        copy_(static_cast<S*>(scratch)) {
    const S a_sign = a_.conjugate ? -1 : 1;
    const S b_sign = b_.conjugate ? -1 : 1;
    const S c_sign = c_.conjugate ? -1 : 1;
    direct_signs_ = alternating<S>(1, b_sign * c_sign);
    crossed_signs_ = alternating<S>(-a_sign * b_sign, a_sign * c_sign);
  }

  static bool is_contiguous(const Operand& x, std::int64_t stride) {
    return stride == kParts<T> && (!kIsComplex<T> || x.imag_offset == 1);
  }

  void multiply_block(const Grid& grid, std::int64_t matrix, std::int64_t row, std::int64_t col) {
    const int rows = at_most(a_.rows * product_.sharing - row, PanelProduct::kMostRows);
    find_rows(grid, matrix + row / a_.rows, row % a_.rows, rows);
    const S* const b = static_cast<const S*>(b_.data) + b_.offset(grid, matrix);
    const std::int64_t end =
        b_.cols - col < product_.block_cols ? b_.cols : col + product_.block_cols;
    for (std::int64_t first = 0; first < a_.cols; first += product_.panel_depth) {
      for (std::int64_t left = col; left < end; left += product_.panel_cols) {
        const int cols = at_most(end - left, product_.panel_cols);
        const Panel panel{first, left, at_most(a_.cols - first, product_.panel_depth),
                          cols * kParts<T>};
        copy_panel(b + element_offset(b_, first, left), panel);
        multiply_panel(panel, product_.mirrors ? extent(left) + cols : rows);
      }
    }
    if (product_.mirrors) mirror(rows);
  }

  /// The matrices that share b are along the grid's last axis.
  void find_rows(const Grid& grid, std::int64_t matrix, std::int64_t i, int count) {
    const S* a = static_cast<const S*>(a_.data) + a_.offset(grid, matrix);
    S* c = static_cast<S*>(c_.data) + c_.offset(grid, matrix);
    for (int row = 0; row < count; ++row, ++i) {
      if (i == a_.rows) {
        i = 0;
        a += a_.step(grid.last_axis());
        c += c_.step(grid.last_axis());
      }
      a_rows_[row] = a + i * a_.row_stride;
      c_rows_[row] = c + i * c_.row_stride;
    }
  }

  /// Leaves any conjugation to the product's signs.
  void copy_panel(const S* from, Panel panel) const {
    const int cols = panel.length / kParts<T>;
    S* const to = copy_;
    const std::int64_t down = b_.row_stride;
    const std::int64_t across = b_.col_stride;
    const bool by_rows = is_contiguous(b_, cols == 1 ? kParts<T> : across);
    store_unaligned(to + panel.depth * panel.length, Vector{});
    if (by_rows && down == panel.length) {
      __builtin_memcpy(to, from, panel.depth * panel.length * sizeof(S));
    } else if (by_rows && panel.length >= kWidth) {
      const int last = panel.length - kWidth;
      for (int k = 0; k < panel.depth; ++k, from += down) {
        S* const row = to + k * panel.length;
        for (int j = 0; j < last; j += kWidth)
          store_unaligned(row + j, load_unaligned<Vector>(from + j));
        store_unaligned(row + last, load_unaligned<Vector>(from + last));
      }
    } else if (is_contiguous(b_, down) && panel.length >= kWidth &&
               panel.depth * sizeof(T) >= sizeof(Segment<S>)) {
      copy_columns_to_rows<T, kVectorBytes>(to, from, across, panel.depth, cols);
    } else {
      const auto copy_element = [&](int k, int j) MATSTACK_INLINE_LAMBDA {
        const S* const at = from + k * down + j * across;
        to[k * panel.length + j * kParts<T>] = at[0];
        if constexpr (kIsComplex<T>) to[k * panel.length + 2 * j + 1] = at[b_.imag_offset];
      };
      // The inner loop takes the longer side.
      for (int k = 0; k < panel.depth && panel.depth < cols; ++k) {
        for (int j = 0; j < cols; ++j) copy_element(k, j);
      }
      for (int j = 0; j < cols && panel.depth >= cols; ++j) {
        for (int k = 0; k < panel.depth; ++k) copy_element(k, j);
      }
    }
  }

  void multiply_panel(Panel panel, int rows) const {
    const int whole = rows - rows % kRows;
    multiply_rows<kRows>(panel, 0, whole);
    for_each_run_of<kRows>(
        rows - whole, [&]<int Rows>(int, Width<Rows>) { multiply_rows<Rows>(panel, whole, rows); });
  }

  template <int Rows>
  [[gnu::noinline]] void multiply_rows(Panel panel, int row, int end) const {
    for (; row < end; row += Rows) {
      int j = 0;
      if constexpr (Rows * kParts<T> <= 2) {
        for (; j + 3 * kWidth < panel.length; j += 4 * kWidth)
          multiply_tile<Rows, 4>(panel, row, j);
      }
      for (; j + kWidth < panel.length; j += 2 * kWidth) multiply_tile<Rows, 2>(panel, row, j);
      if (j < panel.length) multiply_tile<Rows, 1>(panel, row, j);
    }
  }

  /// `j` counts scalars along the panel's rows.
  template <int Rows, int Vectors>
  MATSTACK_INLINE void multiply_tile(Panel panel, int row, int j) const {
    Vector sums[Rows][Vectors][kParts<T>] = {};
    const S* a[Rows];
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) a[i] = a_rows_[row + i];
    const std::int64_t step = a_.col_stride;
    const std::int64_t imag = a_.imag_offset;
    const bool scatters = panel.length < kWidth || !is_contiguous(c_, c_.col_stride);
    // The last vector overlaps its neighbour, so that it is stored whole.
    const int overlap = scatters ? 0 : max(0, j + Vectors * kWidth - panel.length);
    const auto start = [&](int v) { return v * kWidth - (v + 1 == Vectors ? overlap : 0); };
    const S* b = copy_ + j;
    const S* const end = b + panel.depth * panel.length;
#pragma GCC unroll 2
    for (std::int64_t at = panel.first * step; b != end; at += step, b += panel.length) {
      // Otherwise GCC steps a pointer for each row, and spills them.
      asm("" : "+r"(at));
      Vector right[Vectors];
      MATSTACK_UNROLL
      for (int v = 0; v < Vectors; ++v) right[v] = load_unaligned<Vector>(b + start(v));
      MATSTACK_UNROLL
      for (int k = 0; k < Rows * kParts<T>; ++k) {
        const S left = a[k / kParts<T>][at + k % kParts<T> * imag];
        MATSTACK_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[k / kParts<T>][v][k % kParts<T>] += left * right[v];
      }
    }

    Vector results[Rows][Vectors];
    MATSTACK_UNROLL
    for (int k = 0; k < Rows * Vectors; ++k) {
      const auto& parts = sums[k / Vectors][k % Vectors];
      Vector& result = results[k / Vectors][k % Vectors] = parts[0];
      if constexpr (kIsComplex<T>) {
        result = result * direct_signs_ + exchange_lanes<1>(parts[1]) * crossed_signs_;
      }
    }
    const std::int64_t offset = (panel.col + j / kParts<T>)*c_.col_stride;
    if (scatters) {
      const int length = min(Vectors * kWidth, panel.length - j);
      S spilled[Rows][4 * kWidth];
      MATSTACK_UNROLL
      for (int k = 0; k < Rows * Vectors; ++k) {
        store_unaligned(spilled[k / Vectors] + k % Vectors * kWidth,
                        results[k / Vectors][k % Vectors]);
      }
      return scatter<Rows>(spilled, c_rows_ + row, offset, length, panel.first > 0);
    }
    MATSTACK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      S* const c = c_rows_[row + i] + offset;
      MATSTACK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        if (panel.first > 0) {
          const V so_far = load_unaligned<Vector>(c + start(v));
          const auto added = V::lane_numbers() < index_lane<V>(v * kWidth - start(v));
          results[i][v] = select(added, so_far, so_far + results[i][v]).native;
        }
        store_unaligned(c + start(v), results[i][v]);
      }
    }
  }

  /// Stores a tile whose rows are shorter than a vector, or not contiguous.
  template <int Rows>
  [[gnu::noinline]] void scatter(const S (&tile)[Rows][4 * kWidth], S* const* rows,
                                 std::int64_t offset, int length, bool adds) const {
    const std::int64_t step = c_.col_stride;
    const std::int64_t imag = c_.imag_offset;
    for (int j = 0; j < length; j += kParts<T>, offset += step) {
      MATSTACK_UNROLL
      for (int k = 0; k < Rows * kParts<T>; ++k) {
        S& target = rows[k / kParts<T>][offset + k % kParts<T> * imag];
        const S value = tile[k / kParts<T>][j + k % kParts<T>];
        target = adds ? target + value : value;
      }
    }
  }

  void mirror(int order) const {
    for (int i = 1; i < order; ++i) {
      for (int j = 0; j < i; ++j) {
        const S* const from = c_rows_[j] + i * c_.col_stride;
        S* const to = c_rows_[i] + j * c_.col_stride;
        to[0] = from[0];
        if constexpr (kIsComplex<T>) to[c_.imag_offset] = -from[c_.imag_offset];
      }
    }
  }

  const PanelProduct& product_;
  const Operand a_;
  const Operand b_;
  const Operand c_;
  S* copy_;
  /// What multiplies re(a)·b, and im(a)·b with its parts exchanged. They hold the conjugations.
  Vector direct_signs_;
  Vector crossed_signs_;
  const S* a_rows_[PanelProduct::kMostRows];
  S* c_rows_[PanelProduct::kMostRows];
};

}  // namespace
}  // namespace per_core
}  // namespace MATSTACK_TARGET

namespace cpu {

template <>
Plan<PanelProduct> plan_panels<kThisSet>(DType dtype) {
  return visit_floating(dtype, []<class T>(std::type_identity<T>) {
    return Plan<PanelProduct>{per_core::PanelMatmul<T>::run, 1,
                              per_core::PanelMatmul<T>::kScratchBytes};
  });
}

}  // namespace cpu
}  // namespace matstack::detail
