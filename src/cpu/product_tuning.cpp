// The route of a product: the kernels that work in the caller's layout, panels, or BLAS.
#include <algorithm>

#include "core/dtype.h"
#include "cpu/panel_product.h"
#include "cpu/tuning.h"

namespace matstack::detail::cpu {
namespace {

/// The kernel that runs along rows reads all of b for every few rows of a.
constexpr std::int64_t kLargestRowProduct = 160;
/// Dot products beat rows if the product's shorter side is within this, and a third of the depth.
constexpr std::int64_t kLargestDotSide = 16;
/// A longer sum in one register would round worse than BLAS's, which goes by blocks.
constexpr std::int64_t kLongestDot = 4096;
/// Every instruction set has a kernel for a vector's sums of up to so many scalars.
constexpr std::int64_t kShortSumScalars = 8;
/// With so many matrices to share it, a copy of an operand is repaid.
constexpr std::int64_t kLeastSharing = 8;
/// A lone matrix with more elements must be shared among the threads.
constexpr std::int64_t kLargestAlone = 1 << 20;
/// The kernels in lanes/ count a side in 32 bits, and cannot be interrupted within a matrix.
constexpr std::int64_t kLongestSide = 1 << 24;
/// The multiply-adds of a sum that one thread takes alone. Any more would delay an interrupt.
constexpr double kMostSerialWork = 1 << 30;

bool is_contiguous(const Operand& x, std::int64_t stride, int parts) {
  return stride == parts && (parts == 1 || x.imag_offset == 1);
}

bool is_shared(const Operand& x, const Grid& grid) { return run_length(x, grid) >= kLeastSharing; }

/// Whether a row of the product fills the narrowest vector.
bool fills_a_vector(const Launch& launch, const MatmulProblem& p) {
  return p.b.cols * size_of(launch.dtype) >= 16;
}

bool takes_dot_products(const Launch& launch, const MatmulProblem& p) {
  const auto width = vector_bytes(active_instruction_set()) / scalar_size(launch.dtype);
  return suits_dot_products(p, parts_of(launch.dtype), static_cast<int>(width)) &&
         p.a.cols <= kLongestDot;
}

Route matrix_times_vector(const Launch& launch, const MatmulProblem& p) {
  if (p.a.cols * parts_of(launch.dtype) <= kShortSumScalars) return Route::lanes;
  const bool alone = launch.grid.count < kLeastSharing && p.a.rows * p.a.cols > kLargestAlone;
  return takes_dot_products(launch, p) && !alone ? Route::lanes : Route::lapack;
}

Route vector_times_matrix(const Launch& launch, const MatmulProblem& p) {
  const bool fits = std::max(p.b.rows, p.b.cols) <= kLargestRowProduct;
  if (fits && fills_a_vector(launch, p)) return Route::lanes;
  return Route::lapack;
}

/// Whether the kernel that runs along rows can take the operands as they lie, and keep b in cache.
bool takes_rows(const Launch& launch, const MatmulProblem& p) {
  // Processors without AVX-512 have the smaller second-level caches.
  constexpr std::size_t kMostCachedBytes = 200 << 10;
  const int parts = parts_of(launch.dtype);
  const std::int64_t side_of_b = std::max(p.b.rows, p.b.cols);
  const bool fits =
      std::max(p.a.rows, side_of_b) <= kLargestRowProduct || side_of_b < kShortSumScalars;
  return fits && fills_a_vector(launch, p) && is_contiguous(p.b, p.b.col_stride, parts) &&
         is_contiguous(p.product, p.product.col_stride, parts) &&
         (p.b.rows * p.b.cols * size_of(launch.dtype) <= kMostCachedBytes ||
          active_instruction_set() == InstructionSet::avx512);
}

Route matrix_times_matrix(const Launch& launch, const MatmulProblem& p) {
  const std::int64_t depth = p.a.cols;
  const auto [narrow, wide] = std::minmax(p.a.rows, p.b.cols);
  const bool partly_empty = narrow * size_of(launch.dtype) < vector_bytes(active_instruction_set());
  const bool shared = is_shared(p.a, launch.grid) || is_shared(p.b, launch.grid);
  const bool one_thread_will_do = launch.grid.count > 1 || p.b.cols * depth <= kLargestAlone;
  if (takes_dot_products(launch, p) && (wide <= kLargestDotSide || partly_empty) && !shared &&
      one_thread_will_do) {
    return Route::lanes;
  }
  const bool halves = is_worth_mirroring(launch, p);
  if (takes_rows(launch, p) && !halves) return Route::lanes;

  const auto block = [](std::int64_t side) {
    return static_cast<double>(std::min<std::int64_t>(side, PanelProduct::kMostRows));
  };
  if (block(wide) * block(narrow) * static_cast<double>(depth) > kMostSerialWork)
    return Route::lapack;
  if (halves) return Route::oblong;
  // Where every side is long, BLAS repays its copy of a.
  const std::int64_t long_side = launch.dtype == DType::complex128 ? 24 : 96;
  const bool large = std::max(wide, depth) > kLargestRowProduct;
  return large && std::min(narrow, depth) >= long_side ? Route::lapack : Route::oblong;
}

/// A small product stays in the caller's layout, unless its rows would spend their time on copying
/// b, or on prefetching for a few terms.
bool is_lopsided(const Launch& launch, const MatmulProblem& p) {
  constexpr std::int64_t kLeastElementsToCopy = 100;
  const auto [narrow, wide] = std::minmax(p.a.rows, p.b.cols);
  if (narrow == 1 || std::max(wide, p.a.cols) > kLargestRowProduct) return false;
  if (!fills_a_vector(launch, p) || takes_dot_products(launch, p)) return false;
  const bool ragged =
      p.b.cols * size_of(launch.dtype) % vector_bytes(active_instruction_set()) != 0;
  if (p.a.rows > kSmallSize) return p.a.cols < kShortSumScalars && ragged;
  const bool copies = !is_contiguous(p.b, p.b.col_stride, parts_of(launch.dtype));
  return copies && (3 * p.a.rows <= p.b.cols || p.b.rows * p.b.cols >= kLeastElementsToCopy);
}

}  // namespace

Route route_of_product(const Launch& launch, const MatmulProblem& p) {
  if (p.b.cols == 1 && is_shared(p.a, launch.grid) && p.a.rows > 1) return Route::oblong;
  if (p.a.rows == 1 && is_shared(p.b, launch.grid) && p.b.cols > 1) return Route::oblong;
  if (is_lopsided(launch, p)) return Route::oblong;
  if (launch.grid.count > 1 && std::max(p.a.rows, p.b.cols) > kLongestSide) return Route::lapack;
  if (footprint(p).small) return Route::lanes;
  if (p.b.cols == 1) return matrix_times_vector(launch, p);
  if (p.a.rows == 1) return vector_times_matrix(launch, p);
  return matrix_times_matrix(launch, p);
}

bool suits_dot_products(const MatmulProblem& problem, int parts, int width) {
  const auto& [a, b, c] = problem;
  const auto [narrow, wide] = std::minmax(a.rows, b.cols);
  if (narrow > kLargestDotSide || 3 * narrow > a.cols || a.cols * parts < width) return false;
  const bool along_a = is_contiguous(a, a.col_stride, parts);
  const bool along_b = is_contiguous(b, b.row_stride, parts);
  if (along_a && along_b) return true;
  // The narrow factor is worth copying if its own vectors would be partly empty.
  const bool long_enough = narrow == 1 || (narrow * parts < width && a.cols * parts >= 4 * width);
  return (a.rows > b.cols ? along_a : along_b) && wide >= 4 * narrow && long_enough;
}

}  // namespace matstack::detail::cpu
