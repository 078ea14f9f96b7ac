#include "cuda/routing.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

#include "core/dtype.h"
#include "cuda/limits.h"
#include "cuda/tuning.h"
#include "vendor_route/operands.h"

namespace matstack::detail::cuda {
namespace {

constexpr int kWarp = 32;
constexpr int kLargestCyclicOrder = 128;

constexpr const Crossovers& crossovers_of(Family family, const Tuning& tuning) {
  return tuning.crossovers.at(static_cast<std::size_t>(family));
}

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

std::int64_t multiprocessors_for(const Launch& launch) {
  return limits_of(launch.execution.device).multiprocessors;
}

/// Lets the tests reach the kernels for larger matrices with small ones.
bool only_panels() {
  static const bool wanted = std::getenv("MATSTACK_CUDA_ONLY_PANELS") != nullptr;
  return wanted;
}

/// Whether each row of a float32 operand is whole, aligned packets, at 32-bit offsets.
bool has_rows_of_packets(const Launch& launch, const Operand& x) {
  constexpr int kScalars = 4;
  std::int64_t steps = x.row_stride | x.cols;
  for (int axis = 0; axis < launch.grid.rank; ++axis) steps |= x.step(axis);
  return steps % kScalars == 0 && reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0 &&
         x.col_stride == 1 && std::abs(x.row_stride) < std::numeric_limits<int>::max() / x.rows;
}

int power_of_two_below(std::int64_t value, int most) {
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(value, 1, most))));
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

bool suits_square_parts(const Launch& launch, const MatmulProblem& problem) {
  const MatmulTuning& tuning = tuning_of(launch.execution.device).matmul;
  const Operand& product = problem.product;
  const auto fills_parts = [&](std::int64_t side) {
    return 2 * side > tuning.cublas_tile &&
           (side <= tuning.cublas_tile || side > tuning.cublas_wide_tile);
  };
  const auto fits = [&](const Operand& x) { return has_rows_of_packets(launch, x); };
  return launch.dtype == DType::float32 && fills_parts(product.rows) && fills_parts(product.cols) &&
         (only_panels() || launch.grid.count >= multiprocessors_for(launch)) &&
         longest_side(problem.a, problem.b) <= tuning.largest_in_squares && fits(problem.a) &&
         fits(problem.b) && fits(product);
}

bool suits_warps(Family family, const Launch& launch, const Operand& a, const Operand& other) {
  const Crossovers& row = crossovers_of(family, tuning_of(launch.execution.device));
  return longest_side(a, other) <= row.largest_in_warps.of(launch.dtype);
}

bool suits_cyclic(Family family, const Launch& launch, const Operand& a) {
  const Tuning& tuning = tuning_of(launch.execution.device);
  const CyclicRange& range = tuning.cyclic.at(static_cast<std::size_t>(family));
  const std::int64_t order = std::min(a.rows, a.cols);
  const std::int64_t side = std::max(a.rows, a.cols);
  // The iterations would gain from about 22×22, but a call on small matrices has no room for a log.
  if (only_panels() || is_small(a.rows, a.cols) || order > kLargestCyclicOrder) return false;
  if (2 * order <= side) return order <= range.largest_thin.of(launch.dtype);
  const ByType& least = side <= kLargestCyclicOrder / 2 ? range.least_to_64 : range.least_to_128;
  return order >= least.of(launch.dtype);
}

bool suits_cyclic_least_squares(const Launch& launch, const Operand& a, const Operand& b) {
  // The second launch keeps a whole matrix in one tile.
  constexpr std::int64_t kMostElements = 1 << 20;
  const std::int64_t most_bytes =
      tuning_of(launch.execution.device).blocks.most_tall_bytes_per_matrix;
  const std::int64_t elements = a.rows * (a.cols + b.cols);
  const std::int64_t count = launch.grid.count;
  const bool shared = vendor_route::is_broadcast(a, launch.grid);
  return !only_panels() && b.present() && a.rows >= a.cols && !is_small(a.rows, a.cols) &&
         a.cols <= kLargestCyclicOrder && elements <= kMostElements &&
         elements * static_cast<int>(size_of(launch.dtype)) <= most_bytes * count &&
         !(shared && count > multiprocessors_for(launch));
}

bool decomposes_once(const Launch& launch, const Operand& a) {
  // About the work that the device gets through while that route makes its launches.
  constexpr std::int64_t kLeastWorkPerMultiprocessor = 1 << 20;
  const std::int64_t work = a.rows * a.cols * std::min(a.rows, a.cols);
  return vendor_route::is_broadcast(a, launch.grid) &&
         launch.grid.count > kLeastWorkPerMultiprocessor * multiprocessors_for(launch) / work;
}

bool is_worth_merging(const Launch& launch, const MatmulProblem& problem) {
  const StreamedTuning& tuning = tuning_of(launch.execution.device).streamed;
  const std::int64_t width = std::min(problem.a.rows, problem.b.cols);
  const std::int64_t work = problem.a.rows * problem.a.cols * problem.b.cols;
  return width > tuning.widest_product || work > tuning.most_work_unmerged / launch.grid.count;
}

ProductPatches plan_patches(const Launch& launch, const MatmulProblem& problem, bool merged) {
  const StreamedTuning& tuning = tuning_of(launch.execution.device).streamed;
  const Operand& a = problem.a;
  const std::int64_t depth = a.cols;
  const std::int64_t width = problem.b.cols;
  const bool narrow =
      width <= tuning.widest_product || (a.rows <= tuning.widest_long_product && depth > a.rows);
  const bool small = is_small(a.rows, depth) && is_small(depth, width) && is_small(a.rows, width);
  if (only_panels() || (!merged && (!narrow || small))) return {};

  ProductPatches patches{.cols = static_cast<int>(std::min<std::int64_t>(width, 4))};
  const std::int64_t down = (a.rows - 1) / patch_rows(patches.cols) + 1;
  const std::int64_t across = (width - 1) / patches.cols + 1;
  constexpr std::int64_t kMostPerMatrix = std::numeric_limits<int>::max() / 64;
  if (down * across > kMostPerMatrix || depth > kMostPerMatrix) return {};
  patches.down = static_cast<unsigned>(down);
  patches.across = static_cast<unsigned>(across);

  // These sum in the order that a warp's tiles do, so merging changes no bits.
  patches.lanes = 1;
  if (merged) return patches;

  // A warp should read runs of memory, and each thread have several terms to repay its shuffles.
  constexpr int kSectorBytes = 32;
  const auto sectors = (depth + 1) * static_cast<int>(size_of(launch.dtype)) / kSectorBytes;
  const int most_lanes = std::max(power_of_two_below(depth / (2 * patches.cols + 2), kWarp),
                                  power_of_two_below(sectors / patches.cols, 4));
  const bool along_sums = std::abs(a.col_stride) < std::abs(a.row_stride) && width <= patches.cols;
  patches.lanes = along_sums ? std::min(most_lanes, kWarp / 2)
                             : power_of_two_below(kWarp / (down * across), most_lanes);
  const std::int64_t busy = tuning.busy_threads * multiprocessors_for(launch);
  const std::int64_t count = launch.grid.count * down * across;
  patches.lanes =
      std::max(patches.lanes, power_of_two_below(busy / count, power_of_two_below(depth, kWarp)));
  const bool too_serial =
      4 * count * patches.lanes < busy && depth > tuning.most_serial_terms * patches.lanes;
  return too_serial ? ProductPatches{} : patches;
}

int streaming_threads(const Launch& launch, const Operand& factor, const Operand& b) {
  const StreamedTuning& tuning = tuning_of(launch.execution.device).streamed;
  const std::int64_t n = factor.rows;
  const std::int64_t count = launch.grid.count;
  if (only_panels() || is_small(n, n) || !b.present() || b.cols > tuning.most_sides) return 0;
  // A shared factor's right-hand sides are one trsm.
  const bool shared = vendor_route::is_broadcast(factor, launch.grid);
  if (n > tuning.largest_for_any_batch && (shared || n > tuning.order_per_matrix * count)) return 0;
  const std::int64_t spare = tuning.busy_threads * multiprocessors_for(launch) / (count * b.cols);
  return kWarp *
         power_of_two_below(std::min(spare, 2 * n) / kWarp, kMostSubstitutionThreads / kWarp);
}

BlockPlan plan_blocks(Family family, const Launch& launch, const Operand& a, const Operand& other) {
  const Tuning& tuning = tuning_of(launch.execution.device);
  const Crossovers& row = crossovers_of(family, tuning);
  const std::int64_t side = longest_side(a, other);
  // A thin matrix costs as much as a smaller square, and may be twice as long.
  const bool thin =
      2 * std::min(a.rows, a.cols) <= side && std::min(other.rows, other.cols) * 2 <= side;
  const std::int64_t size = thin ? side / 2 : side;
  const int largest = row.largest_in_blocks.of(launch.dtype);
  if (family == Family::matmul && a.rows * other.cols > std::int64_t{largest} * largest) return {};
  // Without its vectors, a block's SVD takes about half as long.
  const int gain = family == Family::svd && !other.present() ? 2 : 1;
  // The vendor takes a few eigenproblems one after another, and blocks take them all at once.
  const bool in_turn =
      family == Family::eigh && launch.grid.count < tuning.vendor.least_matrices_per_eigh;
  const std::int64_t turns = in_turn ? launch.grid.count : 1;
  const bool is_worth_blocks = size <= turns * row.largest_for_any_batch.of(launch.dtype) ||
                               launch.grid.count * gain * 100 >= row.least_batch_percent * size;
  if (size > largest || !is_worth_blocks) return {};
  const auto order = static_cast<int>(std::max(a.rows, a.cols));
  const bool narrow_panels = order <= tuning.blocks.largest_with_narrow_panels;
  return {.suits = true,
          .least_threads = least_threads(family, order, launch.dtype, narrow_panels),
          .most_threads = tuning.blocks.most_threads_per_column * static_cast<int>(side),
          .least_resident = row.least_resident_blocks.of(launch.dtype),
          .most_overflowing = most_overflowing(family, order, launch.dtype, tuning.blocks),
          .narrow_panels = narrow_panels,
          .cyclic = suits_cyclic(family, launch, a)};
}

BlockPlan plan_tile_blocks(const Launch& launch, const Routes& routes, const Footprint& footprint) {
  const TileBlockTuning& tuning = tuning_of(launch.execution.device).tile_blocks;
  const std::int64_t order = footprint.order;
  const bool fills_device = launch.grid.count >= tuning.least_batch_beyond;
  const std::int64_t largest = fills_device ? tuning.largest : tuning.largest_for_any_batch;
  if (order > largest && !routes.tiles_at_any_size) return {};
  const bool by_elements = routes.tiles_in_blocks == BlockWork::elements;
  const int per_thread = tuning.elements_per_thread.of(launch.dtype);
  const std::int64_t threads = footprint.largest / (by_elements ? per_thread : order);
  return {.suits = true,
          .least_threads = kWarp,
          .most_threads = static_cast<int>(std::min<std::int64_t>(threads, 1024)) + kWarp - 1,
          .least_resident = by_elements ? 1 : tuning.least_resident_with_serial_steps,
          .most_overflowing = tuning_of(launch.execution.device).blocks.most_overflowing_blocks,
          .narrow_panels = false,
          .cyclic = false};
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
  // A short sum's time is that of writing the product, which an edge does badly.
  const bool shallow = problem.a.cols < tuning.cublas_tile;
  if (few || shallow || longest_side(problem.a, problem.b) > tuning.largest_split) return whole;
  return {without_edge(whole.rows), without_edge(whole.cols)};
}

bool batches_elimination(Family family, Device device, std::int64_t order, std::int64_t count) {
  const VendorTuning& tuning = tuning_of(device).vendor;
  const int size_per_matrix = family == Family::cholesky ? tuning.batched_potrf_size_per_matrix
                                                         : tuning.batched_getrf_size_per_matrix;
  return count > 1 && order <= kLargestBatchedLu &&
         (order <= tuning.largest_always_batched || order <= size_per_matrix * count);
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
