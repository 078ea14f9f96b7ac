#include "cpu/tuning.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>

#include "core/dtype.h"
#include "cpu/instruction_set.h"
#include "kernels/problems.h"
#include "matstack/error.h"
#include "vendor_route/operands.h"

namespace matstack::detail::cpu {
namespace {

/// Below this order a small matrix takes lanes however few are filled.
constexpr std::int64_t kLeastOrderToLeaveLanes = 16;
/// From these orders on, the per-core kernels are faster than full packs.
constexpr std::int64_t kCrossover = 64;
constexpr std::int64_t kCrossoverOfInverses = 48;
constexpr std::int64_t kCrossoverOfSubstitutions = 96;
/// A pack of matrices with this many elements is as large as an L2 cache.
constexpr std::int64_t kMostPackedElements = 96 * 96;

constexpr std::int64_t kMostPerCoreElements = 256 * 256;
/// Narrower matrices leave most of each vector empty.
constexpr std::int64_t kLeastPerCoreOrder = 8;

/// Beyond this, BLAS's packing repays its cost.
constexpr std::int64_t kLargestProduct = 160;
/// Dot products beat rows if the product's shorter side is within this, and a third of the depth.
constexpr std::int64_t kLargestDotSide = 16;
/// A longer sum in one register would round worse than BLAS's, which goes by blocks.
constexpr std::int64_t kLongestDot = 4096;
constexpr std::int64_t kLargestEig = 160;

/// The share of a pack that the launch fills.
double occupancy(const Launch& launch) {
  const auto lanes = vector_bytes(active_instruction_set()) / scalar_size(launch.dtype);
  return std::min(1.0, static_cast<double>(launch.grid.count) / static_cast<double>(lanes));
}

/// What MATSTACK_CPU_ROUTE names at first use.
std::optional<Route> preferred_route() {
  static const auto preferred = []() -> std::optional<Route> {
    const char* const variable = std::getenv("MATSTACK_CPU_ROUTE");
    const std::string name = variable != nullptr ? variable : "";
    if (name.empty()) return std::nullopt;
    if (name == "lanes") return Route::lanes;
    if (name == "per_core" || name == "single") return Route::per_core;
    if (name == "lapack") return Route::lapack;
    throw ArgumentError("MATSTACK_CPU_ROUTE is \"" + name +
                        "\", expected lanes, per_core or lapack");
  }();
  return preferred;
}

template <class Problem>
Route factorisation(const Launch& launch, const Problem& problem, std::int64_t crossover) {
  const auto [small, work, order, largest] = footprint(problem);
  if (small && order < kLeastOrderToLeaveLanes) return Route::lanes;
  // A long narrow matrix gains from lanes about as much as a square one of the small size.
  const auto demand = static_cast<double>(small ? order : std::max(order, kSmallSize - 1));
  const bool packs_win = preferred_route()
                             ? preferred_route() == Route::lanes
                             : demand < static_cast<double>(crossover) * occupancy(launch);
  if (packs_win && largest <= kMostPackedElements) return Route::lanes;
  if (!Traits<Problem>::kRoutes.has_per_core_route()) return small ? Route::lanes : Route::lapack;
  return largest <= kMostPerCoreElements && order >= kLeastPerCoreOrder ? Route::per_core
                                                                        : Route::lapack;
}

/// `narrow` is the crossover for a few right-hand sides.
template <class Problem>
Route linear_system(const Launch& launch, const Problem& problem, std::int64_t narrow) {
  const Operand& sides = problem.b.rows > problem.x.rows ? problem.b : problem.x;
  const bool few = 8 * sides.cols <= footprint(problem).order;
  return factorisation(launch, problem, few ? narrow : kCrossoverOfInverses);
}

template <class Problem>
Route least_squares(const Launch& launch, const Problem& problem) {
  const bool shared = vendor_route::is_broadcast(problem.a, launch.grid);
  // Only the vendor route factors a broadcast matrix just once.
  if (shared && !footprint(problem).small) return Route::lapack;
  return linear_system(launch, problem, kCrossover);
}

Route fastest_route(const Launch& launch, const MatmulProblem& p) {
  if (footprint(p).small) return Route::lanes;
  const std::int64_t side = std::max(p.a.rows, p.b.cols);
  const std::int64_t depth = p.a.cols;
  const bool fits = std::max(side, depth) <= kLargestProduct;
  if (suits_dot_products(p, is_complex(launch.dtype) ? 2 : 1) &&
      depth >= static_cast<std::int64_t>(64 / size_of(launch.dtype)) &&
      (fits || (side <= kLargestDotSide && depth <= kLongestDot))) {
    return Route::lanes;
  }
  const bool fills_a_vector = p.b.cols >= static_cast<std::int64_t>(16 / size_of(launch.dtype));
  return fits && fills_a_vector ? Route::lanes : Route::lapack;
}

Route fastest_route(const Launch& launch, const EigProblem& p) {
  const bool packs_win = preferred_route() == Route::lanes || occupancy(launch) >= 0.5;
  return footprint(p).small || (packs_win && p.a.rows <= kLargestEig) ? Route::lanes
                                                                      : Route::lapack;
}

Route fastest_route(const Launch& launch, const SolveProblem& p) {
  return linear_system(launch, p, kCrossover);
}
Route fastest_route(const Launch& launch, const LuSolveProblem& p) {
  return linear_system(launch, p, kCrossoverOfSubstitutions);
}
Route fastest_route(const Launch& launch, const TriangularSolveProblem& p) {
  return linear_system(launch, p, kCrossoverOfSubstitutions);
}
Route fastest_route(const Launch& launch, const CholeskySolveProblem& p) {
  return linear_system(launch, p, p.factored ? kCrossoverOfSubstitutions : kCrossover);
}
Route fastest_route(const Launch& launch, const QrSolveProblem& p) {
  return least_squares(launch, p);
}
Route fastest_route(const Launch& launch, const SvdSolveProblem& p) {
  return least_squares(launch, p);
}
Route fastest_route(const Launch& launch, const CholeskyProblem& p) {
  // It works on half of a pack, so narrower packs stay ahead for longer.
  const bool widest = active_instruction_set() == InstructionSet::avx512;
  return factorisation(launch, p, widest ? kCrossover : kCrossoverOfSubstitutions);
}

/// Any problem that has no rule of its own.
template <class Problem>
Route fastest_route(const Launch& launch, const Problem& p) {
  return factorisation(launch, p, kCrossover);
}

}  // namespace

bool suits_dot_products(const MatmulProblem& problem, int parts) {
  const auto is_contiguous = [parts](const Operand& x, std::int64_t stride) {
    return stride == parts && (parts == 1 || x.imag_offset == 1);
  };
  const std::int64_t side = std::min(problem.a.rows, problem.b.cols);
  return is_contiguous(problem.a, problem.a.col_stride) &&
         is_contiguous(problem.b, problem.b.row_stride) && side <= kLargestDotSide &&
         3 * side <= problem.a.cols;
}

template <class Problem>
Route choose_route(const Launch& launch, const Problem& problem) {
  if (preferred_route() != Route::lapack) return fastest_route(launch, problem);
  return footprint(problem).small ? Route::lanes : Route::lapack;
}

#define MATSTACK_INSTANTIATE(family, Problem) \
  template Route choose_route(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace matstack::detail::cpu
