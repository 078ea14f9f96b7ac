#include "cuda/routing.h"

#include <algorithm>

#include "core/dtype.h"
#include "cuda/limits.h"
#include "cuda/tuning.h"

namespace matstack::detail::cuda {
namespace {

constexpr const Crossovers& crossovers_of(Family family, const Tuning& tuning) {
  return tuning.crossovers.at(static_cast<std::size_t>(family));
}

constexpr bool keeps_lu_factors_from_cublas(const Tuning* tuning) {
  const Crossovers& row = crossovers_of(Family::unblocked_lu_factors, *tuning);
  return std::ranges::all_of(
      std::array{row.largest_for_any_batch, row.largest_in_blocks}, [](ByType size) {
        return std::min({size.float32, size.float64, size.complex64, size.complex128}) >=
               kLargestBatchedLu;
      });
}
static_assert(std::ranges::all_of(kMeasuredCards, keeps_lu_factors_from_cublas));

std::int64_t longest_side(const Operand& a, const Operand& other) {
  return std::max({a.rows, a.cols, other.rows, other.cols});
}

int least_threads(Family family, int side, DType dtype, bool narrow_panels) {
  constexpr int kMostForColumns = kMostBlockThreads<float>;
  switch (family) {
    case Family::lu:
    case Family::lu_factors:
    case Family::inverse:
      // The threads must hold all of a panel's rows: see panel_rows_per_thread().
      return dtype == DType::complex128 && !narrow_panels ? side : (side + 1) / 2;
    case Family::eigh:
      // Tridiagonaliser needs a thread for each 16 bytes of a row.
      return (side * static_cast<int>(size_of(dtype)) - 1) / 16 + 1;
    case Family::unblocked_lu_factors:
    case Family::generalised_eigh:
    case Family::svd:
      return std::min(side, kMostForColumns);
    default:
      return 1;
  }
}

int most_overflowing(Family family, int side, DType dtype, const BlockTuning& tuning) {
  const int bytes = side * side * static_cast<int>(size_of(dtype));
  if (family == Family::eigh && bytes > tuning.most_eigh_bytes_in_cache) return 1;
  const bool large = dtype == DType::complex128 && side > tuning.largest_complex128_in_cache;
  return large ? (tuning.most_overflowing_blocks + 1) / 2 : tuning.most_overflowing_blocks;
}

}  // namespace

bool is_few_products(const Launch& launch, const MatmulProblem& problem) {
  const Device device = launch.execution.device;
  const MatmulTuning& tuning = tuning_of(device).matmul;
  const int short_batch = tuning.short_batch_per_multiprocessor * limits_of(device).multiprocessors;
  return problem.a.rows * problem.a.cols * problem.b.cols >= tuning.least_work_for_block &&
         std::min(problem.product.rows, problem.product.cols) > kSmallSize / 2 &&
         longest_side(problem.a, problem.b) <= kSmallSize && launch.grid.count <= short_batch;
}

bool suits_warps(Family family, const Launch& launch, const Operand& a, const Operand& other) {
  const Crossovers& row = crossovers_of(family, tuning_of(launch.execution.device));
  return longest_side(a, other) <= row.largest_in_warps.of(launch.dtype);
}

BlockPlan plan_blocks(Family family, const Launch& launch, const Operand& a, const Operand& other) {
  const Tuning& tuning = tuning_of(launch.execution.device);
  const Crossovers& row = crossovers_of(family, tuning);
  const std::int64_t side = longest_side(a, other);
  // A thin matrix costs as much as a smaller square, and may be twice as long.
  const bool thin =
      2 * std::min(a.rows, a.cols) <= side && std::min(other.rows, other.cols) * 2 <= side;
  const std::int64_t size = thin ? side / 2 : side;
  const bool is_worth_blocks = size <= row.largest_for_any_batch.of(launch.dtype) ||
                               launch.grid.count * 100 >= row.least_batch_percent * size;
  if (size > row.largest_in_blocks.of(launch.dtype) || !is_worth_blocks) return {};
  const auto order = static_cast<int>(std::max(a.rows, a.cols));
  const bool narrow_panels = order <= tuning.blocks.largest_with_narrow_panels;
  return {.suits = true,
          .least_threads = least_threads(family, order, launch.dtype, narrow_panels),
          .most_threads = tuning.blocks.most_threads_per_column * static_cast<int>(side),
          .least_resident = row.least_resident_blocks.of(launch.dtype),
          .most_overflowing = most_overflowing(family, order, launch.dtype, tuning.blocks),
          .narrow_panels = narrow_panels};
}

ProductCorner vendor_corner(const Launch& launch, const MatmulProblem& problem) {
  if (plan_blocks(Family::matmul, launch, problem.a, problem.b).suits) return {0, 0};
  const MatmulTuning& tuning = tuning_of(launch.execution.device).matmul;
  const ProductCorner whole{problem.product.rows, problem.product.cols};
  const auto without_edge = [&](std::int64_t size) {
    const std::int64_t edge = size % tuning.cublas_tile;
    const bool splits = size > tuning.cublas_tile && edge <= tuning.widest_edge.of(launch.dtype);
    return splits ? size - edge : size;
  };
  const bool few = launch.grid.count < limits_of(launch.execution.device).multiprocessors;
  if (few || longest_side(problem.a, problem.b) > tuning.largest_split) return whole;
  return {without_edge(whole.rows), without_edge(whole.cols)};
}

bool batches_elimination(Device device, std::int64_t order, std::int64_t count) {
  const VendorTuning& tuning = tuning_of(device).vendor;
  return count > 1 && order <= kLargestBatchedLu &&
         (order <= tuning.largest_always_batched ||
          order <= tuning.batched_size_per_matrix * count);
}

bool batches_substitution(Device device, std::int64_t order, std::int64_t sides,
                          std::int64_t count) {
  const VendorTuning& tuning = tuning_of(device).vendor;
  const int least_batch = order < tuning.least_large_trsm ? 2 : tuning.least_batch_for_large_trsm;
  return count >= least_batch && sides <= kShortGridAxis;
}

bool batches_householder(Device device, std::int64_t rows, std::int64_t cols, std::int64_t count) {
  return rows * cols <= tuning_of(device).vendor.batched_qr_elements_per_matrix * count;
}

}  // namespace matstack::detail::cuda
