// Measured on an H100. Kernels read what fits from the device, and refuse a problem that does not.
#include "cuda/routing_table.h"

#include <algorithm>
#include <array>

#include "core/dtype.h"
#include "cuda/limits.h"
#include "cuda/tuning.h"

namespace matstack::detail::cuda {
namespace {

/// For float32, float64, complex64 and complex128.
using ByType = std::array<int, 4>;

int for_type(const ByType& values, DType dtype) {
  return values.at((is_complex(dtype) ? 2 : 0) + (scalar_size(dtype) == 8 ? 1 : 0));
}

/// Sizes are a matrix's longer side.
struct Row {
  /// The largest that a warp takes.
  ByType in_warps;
  /// The largest that a block takes, however few the matrices.
  ByType alone;
  /// Beyond that, blocks need this many matrices for each 100 of their size.
  int crowd;
  /// The largest that a block takes at all.
  ByType in_blocks;
  ByType least_resident;
};

constexpr ByType kNone{};
constexpr ByType all(int value) { return {value, value, value, value}; }

// clang-format off
constexpr std::array kTable{
//     in warps          alone                 crowd  in blocks             least resident
  Row{{40, 36, 40, 40}, {40, 36, 48, 40},        0,  {40, 36, 48, 40},     all(1)},        // matmul
  Row{{64, 48, 48, 32}, {320, 320, 256, 224},    1,  all(512),             {4, 2, 2, 4}},  // lu
  Row{kNone,            all(512),                0,  all(512),             {4, 2, 2, 4}},  // kept_lu
  Row{kNone,            all(kLargestBatchedLu),  0,  all(kLargestBatchedLu), all(1)},      // unblocked_lu
  Row{{64, 48, 40, 32}, {256, 256, 224, 160},    2,  all(512),             {2, 1, 2, 2}},  // inverse
  Row{kNone,            all(256),                2,  all(512),             all(2)},        // substitution
  Row{kNone,            {256, 240, 224, 176},    4,  {512, 512, 512, 400}, all(1)},        // cholesky
  Row{{44, 48, 48, 44}, {240, 208, 192, 176},    1,  all(512),             all(4)},        // qr
  Row{kNone,            all(48),               250,  {224, 208, 208, 208}, {2, 1, 1, 2}},  // eigh
  Row{kNone,            {104, 80, 80, 56},       0,  {104, 80, 80, 56},    all(1)},        // generalised_eigh
  Row{kNone,            all(96),                 4,  all(512),             all(1)},        // svd
};
// clang-format on

/// The largest complex128 matrix for which narrow panels win.
constexpr int kLargestNarrow = 64;

const Row& row_of(Family family) { return kTable.at(static_cast<std::size_t>(family)); }

std::int64_t longest_side(const Operand& a, const Operand& other) {
  return std::max({a.rows, a.cols, other.rows, other.cols});
}

int least_threads(Family family, int side, DType dtype) {
  constexpr int kMostForColumns = kMostBlockThreads<float>;
  switch (family) {
    case Family::lu:
    case Family::kept_lu:
    case Family::inverse:
      return dtype == DType::complex128 && side > kLargestNarrow ? side : (side + 1) / 2;
    case Family::eigh:
      return (side * static_cast<int>(size_of(dtype)) - 1) / 16 + 1;
    case Family::unblocked_lu:
    case Family::generalised_eigh:
    case Family::svd:
      return std::min(side, kMostForColumns);
    default:
      return 1;
  }
}

}  // namespace

bool is_few_products(const Launch& launch, const MatmulProblem& problem) {
  constexpr std::int64_t kLeastWork = 20 * 20 * 20;
  return problem.a.rows * problem.a.cols * problem.b.cols >= kLeastWork &&
         std::min(problem.product.rows, problem.product.cols) > kSmallSize / 2 &&
         longest_side(problem.a, problem.b) <= kSmallSize &&
         launch.grid.count <= 2 * limits_of(launch.execution.device).multiprocessors;
}

bool suits_warps(Family family, const Launch& launch, const Operand& a, const Operand& other) {
  return longest_side(a, other) <= for_type(row_of(family).in_warps, launch.dtype);
}

BlockPlan plan_blocks(Family family, const Launch& launch, const Operand& a, const Operand& other) {
  const Row& row = row_of(family);
  const std::int64_t side = longest_side(a, other);
  // A thin matrix costs as much as a smaller square, and may be twice as long.
  const bool thin =
      2 * std::min(a.rows, a.cols) <= side && std::min(other.rows, other.cols) * 2 <= side;
  const std::int64_t size = thin ? side / 2 : side;
  const bool suits =
      size <= for_type(row.in_blocks, launch.dtype) &&
      (size <= for_type(row.alone, launch.dtype) || launch.grid.count * 100 >= row.crowd * size);
  if (!suits) return {};
  constexpr int kThreadsPerColumn = 4;
  const auto order = static_cast<int>(std::max(a.rows, a.cols));
  // The reduction to a tridiagonal passes over the whole matrix at every step.
  const bool outgrows_cache =
      family == Family::eigh && order * order * size_of(launch.dtype) > 96 << 10;
  const int usual = size_of(launch.dtype) == 16 && order > 80 ? 2 : 4;
  return {.suits = true,
          .least_threads = least_threads(family, order, launch.dtype),
          .most_threads = kThreadsPerColumn * static_cast<int>(side),
          .least_resident = for_type(row.least_resident, launch.dtype),
          .most_overflowing = outgrows_cache ? 1 : usual,
          .narrow_panels = order <= kLargestNarrow};
}

ProductCore vendor_core(const Launch& launch, const MatmulProblem& problem) {
  if (plan_blocks(Family::matmul, launch, problem.a, problem.b).suits) return {0, 0};
  // A few rows or columns past its tiles cost cuBLAS as much as whole ones.
  constexpr std::int64_t kTile = 64;
  constexpr std::int64_t kLargestSplit = 256;
  const ProductCore whole{problem.product.rows, problem.product.cols};
  const std::int64_t most_spare = for_type({8, 1, 16, 4}, launch.dtype);
  const auto core_of = [&](std::int64_t size) {
    return size > kTile && size % kTile <= most_spare ? size / kTile * kTile : size;
  };
  const bool few = launch.grid.count < limits_of(launch.execution.device).multiprocessors;
  if (few || longest_side(problem.a, problem.b) > kLargestSplit) return whole;
  return {core_of(whole.rows), core_of(whole.cols)};
}

}  // namespace matstack::detail::cuda
