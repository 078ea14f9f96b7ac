#include "cpu/panel_product.h"

#include <algorithm>
#include <cstdlib>

#include "core/dtype.h"
#include "cpu/tuning.h"

namespace matstack::detail::cpu {
namespace {

std::int64_t pieces(std::int64_t size, std::int64_t most) { return (size + most - 1) / most; }

/// Elements in a vector.
std::int64_t lanes(DType dtype) {
  return static_cast<std::int64_t>(vector_bytes(active_instruction_set()) / size_of(dtype));
}

/// A rough count of cycles for one matrix.
double cycles(const Launch& launch, const MatmulProblem& problem) {
  const auto& [a, b, c] = problem;
  const int parts = parts_of(launch.dtype);
  const std::int64_t width = lanes(launch.dtype);
  const auto is_contiguous = [&](const Operand& x, std::int64_t stride) {
    return stride == parts && (parts == 1 || x.imag_offset == 1);
  };
  const auto rows = static_cast<double>(a.rows);
  const auto depth = static_cast<double>(a.cols);
  const auto cols = static_cast<double>(b.cols);
  const auto vectors = static_cast<double>(pieces(b.cols, width));
  const double all_rows = rows * static_cast<double>(run_length(b, launch.grid));

  // A tile with few sums waits on their latency.
  const double sums = std::max(rows * vectors * parts / 2, 2 * vectors * rows / all_rows) * depth;
  double copying = cols * parts;
  if (is_contiguous(b, b.col_stride) || b.cols == 1) {
    copying = vectors;
  } else if (is_contiguous(b, b.row_stride) && b.cols >= width) {
    copying = 3 * vectors;
  }
  copying *= depth * rows / std::min<double>(all_rows, PanelProduct::kMostRows);
  const std::int64_t scattered = is_contiguous(c, c.col_stride) ? b.cols % width : b.cols;
  const double storing = rows * (2 * vectors + static_cast<double>(2 * scattered * parts)) *
                         static_cast<double>(pieces(a.cols, 256));
  // Rows that are side by side in memory use only a part of each cache line that a tile loads.
  const bool strides_far = std::abs(a.col_stride) * scalar_size(launch.dtype) > 256;
  return sums * (strides_far ? 1.3 : 1) + copying + storing;
}

}  // namespace

bool is_worth_mirroring(const Launch& launch, const MatmulProblem& problem) {
  // The sums that it saves must outweigh a slow copy of each element.
  const std::int64_t least_depth = is_complex(launch.dtype) ? 32 : 128;
  if (problem.a.cols < least_depth || problem.a.rows > PanelProduct::kMostRows) return false;
  const Operand& a = problem.a;
  const Operand b = problem.b.adjoint();
  return a.data == b.data && a.rows == b.rows && a.row_stride == b.row_stride &&
         a.col_stride == b.col_stride && std::ranges::equal(a.batch_strides, b.batch_strides) &&
         (!is_complex(launch.dtype) ||
          (a.conjugate == b.conjugate && a.imag_offset == b.imag_offset));
}

PanelProduct cut_into_panels(const Launch& launch, const MatmulProblem& problem) {
  const MatmulProblem turned{problem.b.transposed(), problem.a.transposed(),
                             problem.product.transposed()};
  const MatmulProblem& chosen = cycles(launch, turned) < cycles(launch, problem) ? turned : problem;
  const auto& [a, b, c] = chosen;
  const std::int64_t sharing = run_length(b, launch.grid);
  const std::int64_t rows = a.rows * sharing;

  const auto elements =
      PanelProduct::kPanelBytes / static_cast<std::int64_t>(size_of(launch.dtype));
  const std::int64_t strip = 2 * lanes(launch.dtype);
  // With few rows the time is that of reading b, which is quickest along its rows. Such
  // shallow panels add to the result often, so its rows must be quick too.
  const bool streams = rows <= 12 && std::abs(b.col_stride) < std::abs(b.row_stride) &&
                       std::abs(c.col_stride) <= std::abs(c.row_stride);
  const std::int64_t least_cols = streams && b.cols > strip ? std::min(b.cols, 8 * strip) : strip;
  const std::int64_t depth = pieces(a.cols, pieces(a.cols, elements / least_cols));
  const std::int64_t cols =
      std::max(elements / depth, pieces(least_cols, strip) * strip) / strip * strip;

  // Enough work to repay an item's setup, but so little that a lone product has many items.
  constexpr std::int64_t kItemWork = 1 << 21;
  const std::int64_t panel_work =
      std::min<std::int64_t>(rows, PanelProduct::kMostRows) * a.cols * cols;
  const bool mirrors = sharing == 1 && rows > strip && is_worth_mirroring(launch, chosen);
  const std::int64_t block_cols =
      mirrors ? b.cols : std::max<std::int64_t>(pieces(kItemWork, panel_work), 4) * cols;
  return {.operands = chosen,
          .sharing = sharing,
          .panel_depth = static_cast<int>(depth),
          .panel_cols = static_cast<int>(cols),
          .block_cols = block_cols,
          .blocks_down = pieces(rows, PanelProduct::kMostRows),
          .blocks_across = pieces(b.cols, block_cols),
          .mirrors = mirrors};
}

Workload workload_of(const Launch& launch, const PanelProduct& product) {
  constexpr double kNanosecondsPerCycle = 0.3;
  const std::int64_t blocks = product.blocks_down * product.blocks_across;
  const double each = static_cast<double>(product.sharing) / static_cast<double>(blocks);
  return {
      .items = launch.grid.count / product.sharing * blocks,
      .nanoseconds_per_item = 50 + kNanosecondsPerCycle * cycles(launch, product.operands) * each};
}

}  // namespace matstack::detail::cpu
