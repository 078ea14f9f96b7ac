// gemm for sizes that leave cuBLAS's fixed tiles half empty. The result is cut into equal parts, a
// block sums each in registers, and the operands stream through two pairs of panels.
#include <algorithm>
#include <limits>

#include "core/dtype.h"
#include "core/visit.h"
#include "cuda/blocked/launchers.h"
#include "cuda/blocked/panels.cuh"
#include "cuda/blocked/square_parts.cuh"
#include "cuda/check.h"
#include "cuda/limits.h"
#include "cuda/routing.h"
#include "cuda/vendor_route.h"
#include "kernels/arena.h"
#include "kernels/matmul.h"

namespace matstack::detail::cuda {
namespace {

template <class T>
constexpr int kMostThreads = (kMostPartSide<T> * kMostPartSide<T> / (kPatchSide * Patch<T>::kCols) +
                              31) /
                             32 * 32;

/// The size of each part of a product, and how many there are each way.
struct Partition {
  int rows;
  int cols;
  int down;
  int across;
};

template <class T>
__global__ void __launch_bounds__(kMostThreads<T>, 2)
    multiply_parts(const __grid_constant__ MatmulProblem problem, const __grid_constant__ Grid grid,
                   Partition parts) {
  extern __shared__ __align__(16) char shared_memory[];
  constexpr int kCols = Patch<T>::kCols;
  const Operand& a = problem.a;
  const Operand& b = problem.b;
  const Operand& product = problem.product;
  const unsigned matrix = blockIdx.x / (parts.down * parts.across);
  const int part = static_cast<int>(blockIdx.x - matrix * parts.down * parts.across);
  const int top = part / parts.across * parts.rows;
  const int left = part % parts.across * parts.cols;
  const int rows = ::min(parts.rows, extent(product.rows) - top);
  const int cols = ::min(parts.cols, extent(product.cols) - left);
  const int depth = extent(a.cols);
  const BlockTeam team(grid, matrix);

  const int stage_bytes = Panels<T, kPanelWidth>::bytes(parts.rows, parts.cols);
  const auto panels_at = [&](int k) {
    Arena arena(shared_memory + k / kPanelWidth % 2 * stage_bytes);
    return Panels<T, kPanelWidth>(parts.rows, parts.cols, arena);
  };
  const std::int64_t a_origin = a.offset(grid, matrix) + top * a.row_stride;
  const std::int64_t b_origin = b.offset(grid, matrix) + left * b.col_stride;

  const int across = parts.cols / kCols;
  const int first_row = ::min(team.rank() / across * kPatchSide, parts.rows);
  const Patch<T> patch(team.rank() % across);
  T sums[kPatchSide][kCols] = {};
  for (int k = -kPanelWidth; k < depth; k += kPanelWidth) {
    if (k >= 0) team.loaded();
    if (const int next = k + kPanelWidth; next < depth) {
      const Panels<T, kPanelWidth> panels = panels_at(next);
      const int terms = ::min(kPanelWidth, depth - next);
      const auto all = [](int, int) { return true; };
      team.load_from(panels.tall(rows, terms), a, a_origin + next * a.col_stride, all);
      team.load_from(panels.wide_head(cols).head(terms, cols), b, b_origin + next * b.row_stride,
                     all);
      // Terms are taken a patch's side at a time.
      for (int spare = terms; spare % kPatchSide != 0; ++spare) {
        for (int i = team.rank(); i < rows; i += team.size())
          panels.tall_row(i)[spare] = constant<T>(0);
        for (int j = team.rank(); j < cols; j += team.size())
          panels.wide(spare, j) = constant<T>(0);
      }
    }
    if (k >= 0 && first_row < rows) {
      panels_at(k).accumulate(sums, first_row, patch, 0, depth - k,
                              [](T sum, T x, T y) { return add_product(sum, x, y); });
    }
  }

  team.sync();
  const Tile<T> result{reinterpret_cast<T*>(shared_memory), rows, cols, parts.cols, 1};
#pragma unroll
  for (int i = 0; i < kPatchSide; ++i) {
    if (first_row + i < rows) patch.write(&result(first_row + i, 0), sums[i]);
  }
  Operand corner = product;
  corner.data = static_cast<RealOf<T>*>(corner.data) + element_offset(product, top, left);
  team.store(corner, result);
}

bool multiply_in_parts(const Launch& launch, const MatmulProblem& problem) {
  return visit_floating(launch.dtype, [&]<class T>(std::type_identity<T>) {
    const auto side_of = [](std::int64_t size) {
      return whole_patches(extent((size - 1) / ((size - 1) / kMostPartSide<T> + 1) + 1));
    };
    Partition parts{.rows = side_of(problem.product.rows), .cols = side_of(problem.product.cols)};
    parts.down = extent(problem.product.rows - 1) / parts.rows + 1;
    parts.across = extent(problem.product.cols - 1) / parts.cols + 1;
    const std::int64_t blocks = launch.grid.count * parts.down * parts.across;
    const int patches = parts.rows / kPatchSide * (parts.cols / Patch<T>::kCols);
    const int bytes = std::max<int>(2 * Panels<T, kPanelWidth>::bytes(parts.rows, parts.cols),
                                    parts.rows * parts.cols * sizeof(T));
    const int available = limits_of(launch.execution.device).shared_bytes_per_block;
    if (bytes > available || blocks > std::numeric_limits<int>::max()) return false;
    const auto kernel = multiply_parts<T>;
    allow_shared_bytes(reinterpret_cast<const void*>(kernel), available);
    kernel<<<static_cast<unsigned>(blocks), (patches + kWarpSize - 1) / kWarpSize * kWarpSize,
             bytes, stream_of(launch.execution)>>>(problem, launch.grid, parts);
    check(cudaGetLastError(), "launching a kernel");
    return true;
  });
}

__global__ void __launch_bounds__(SquarePart::kThreads, 6)
    multiply_squares(const __grid_constant__ MatmulProblem problem,
                     const __grid_constant__ Grid grid, unsigned down, unsigned across) {
  __shared__ SquarePart::Stages stages;
  const unsigned matrix = blockIdx.x / (down * across);
  const unsigned part = blockIdx.x - matrix * down * across;
  SquarePart(problem, grid, matrix, static_cast<int>(part / across * kSquareSide),
             static_cast<int>(part % across * kSquareSide), stages)
      .run();
}

/// False, with nothing launched, for a problem that does not suit square parts.
bool multiply_in_squares(const Launch& launch, const MatmulProblem& given) {
  const bool by_rows = given.product.col_stride < given.product.row_stride;
  const MatmulProblem problem = by_rows ? given : transposed(given);
  if (!suits_square_parts(launch, problem)) return false;
  const auto down = static_cast<unsigned>((problem.product.rows - 1) / kSquareSide + 1);
  const auto across = static_cast<unsigned>((problem.product.cols - 1) / kSquareSide + 1);
  const std::int64_t blocks = launch.grid.count * down * across;
  if (blocks > std::numeric_limits<int>::max()) return false;
  multiply_squares<<<static_cast<unsigned>(blocks), SquarePart::kThreads, 0,
                     stream_of(launch.execution)>>>(problem, launch.grid, down, across);
  check(cudaGetLastError(), "launching a kernel");
  return true;
}

Operand part_of(Operand operand, DType dtype, std::int64_t top, std::int64_t left,
                std::int64_t rows, std::int64_t cols) {
  const auto bytes = static_cast<std::int64_t>(scalar_size(dtype));
  operand.data = static_cast<char*>(operand.data) + element_offset(operand, top, left) * bytes;
  operand.rows = rows;
  operand.cols = cols;
  return operand;
}

}  // namespace

template <>
bool run_blocked(const Launch& launch, const MatmulProblem& problem) {
  const ProductCorner corner = vendor_corner(launch, problem);
  const auto multiply = [&](std::int64_t top, std::int64_t left, std::int64_t rows,
                            std::int64_t cols, bool own) {
    if (rows == 0 || cols == 0) return;
    const MatmulProblem part{part_of(problem.a, launch.dtype, top, 0, rows, problem.a.cols),
                             part_of(problem.b, launch.dtype, 0, left, problem.b.rows, cols),
                             part_of(problem.product, launch.dtype, top, left, rows, cols)};
    if (!own && multiply_in_squares(launch, part)) return;
    // cuBLAS has quicker kernels for a vector.
    const bool is_edge_vector = corner.rows > 0 && std::min(rows, cols) == 1;
    if (!own || is_edge_vector || !multiply_in_parts(launch, part)) run_on_vendor(launch, part);
  };
  multiply(0, 0, corner.rows, corner.cols, false);
  multiply(0, corner.cols, corner.rows, problem.product.cols - corner.cols, true);
  multiply(corner.rows, 0, problem.product.rows - corner.rows, problem.product.cols, true);
  return true;
}

}  // namespace matstack::detail::cuda
