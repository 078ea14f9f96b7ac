#include "cpu/tuning.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include "core/dtype.h"
#include "cpu/instruction_set.h"
#include "kernels/problems.h"
#include "matstack/error.h"
#include "vendor_route/row_blocks.h"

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

constexpr std::int64_t kLargestPerCoreOrder = 256;
constexpr std::int64_t kMostPerCoreElements = kLargestPerCoreOrder * kLargestPerCoreOrder;
/// Narrower matrices leave most of each vector empty.
constexpr std::int64_t kLeastPerCoreOrder = 8;

constexpr std::int64_t kLargestEig = 160;

/// From these lengths of a row, substitution in place beats full packs.
constexpr std::int64_t kRowBytesOfBands = 288;
constexpr std::int64_t kRowBytesOfTwoSolves = 256;
constexpr std::int64_t kMostSidesInPlace = 32;
/// Its scratch is counted in 32 bits.
constexpr std::int64_t kLargestInPlace = 1 << 18;

/// For the kernels that take a long matrix by blocks, and for least squares.
constexpr std::int64_t kMostOblongElements = 1 << 23;
constexpr std::int64_t kLargestOblongOrder = 512;
/// Larger problems gain more from threads within one matrix.
constexpr std::int64_t kMostElementsAlone = 1 << 20;
constexpr double kMostWorkAlone = 1 << 29;

std::int64_t lanes_of(const Launch& launch) {
  return static_cast<std::int64_t>(vector_bytes(active_instruction_set()) /
                                   scalar_size(launch.dtype));
}

std::int64_t packs_of(const Launch& launch) {
  return (launch.grid.count - 1) / lanes_of(launch) + 1;
}

/// The share of a pack that the launch fills.
double occupancy(const Launch& launch) {
  return std::min(1.0,
                  static_cast<double>(launch.grid.count) / static_cast<double>(lanes_of(launch)));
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

/// Whether a solve with factors should read them in place, one matrix at a time. Lanes stay ahead
/// until a row is `crossover` bytes long.
bool solves_in_place(const Launch& launch, const Operand& b, std::int64_t crossover) {
  if (!b.present() || b.rows < kLeastPerCoreOrder || b.rows > kLargestInPlace) return false;
  // Each right-hand side reads the matrix from the cache again, so many repay a copy.
  if (b.cols > std::min(kMostSidesInPlace, b.rows / 12 + 1)) return false;
  if (preferred_route()) return preferred_route() == Route::per_core;
  const double filled = static_cast<double>(launch.grid.count) /
                        static_cast<double>(packs_of(launch) * lanes_of(launch));
  const auto row_bytes = static_cast<double>(b.rows * size_of(launch.dtype));
  return b.rows >= kCrossoverOfSubstitutions ||
         row_bytes >= static_cast<double>(crossover) * filled;
}

/// For factors that are copied.
template <class Problem>
Route substitution(const Launch& launch, const Problem& problem) {
  const Route route = linear_system(launch, problem, kCrossoverOfSubstitutions);
  // With a narrow right-hand side, LAPACK's copies take longer than the solve.
  const Operand& x = problem.x;
  const bool narrow =
      x.rows > x.cols && x.rows <= kLargestOblongOrder && x.cols <= kLargestOblongOrder / 4;
  return route == Route::lapack && narrow && x.rows >= kLeastPerCoreOrder ? Route::per_core : route;
}

/// Whether a matrix is long enough to fill vectors along its length, and beat the lanes so.
bool is_long(const Launch& launch, const Operand& a) {
  const auto [order, length] = std::minmax(a.rows, a.cols);
  if (length < 2 * order || length < kSmallSize || order * length > kMostOblongElements)
    return false;
  if (order * length > kMostPackedElements) return true;
  if (preferred_route()) return preferred_route() == Route::per_core;
  const double crossover = length >= 4 * order ? 1200 : 4000;
  return static_cast<double>(order * length) > crossover * std::pow(occupancy(launch), 1.5);
}

/// The vendor route shares out the rows of such a matrix among the threads.
bool is_giant(const Launch& launch, const Operand& a) {
  return a.rows * a.cols > kMostElementsAlone && vendor_route::RowBlocks::of(launch, a);
}

/// `thin` says that the long factor, if there is one, has the matrix's own shape.
template <class Problem>
Route orthogonal_factors(const Launch& launch, const Problem& problem, bool thin) {
  const Operand& a = problem.a;
  const bool fits = std::min(a.rows, a.cols) <= kLargestPerCoreOrder;
  return thin && fits && is_long(launch, a) ? Route::oblong
                                            : factorisation(launch, problem, kCrossover);
}

/// Whether the per-core kernels should decompose a broadcast matrix once for all its uses.
bool keeps_factors(const Launch& launch, const Operand& a, std::int64_t least_order,
                   std::int64_t least_uses) {
  const auto [order, length] = std::minmax(a.rows, a.cols);
  return run_length(a, launch.grid) >= least_uses && preferred_route() != Route::lanes &&
         order >= least_order && order <= kLargestOblongOrder &&
         order * length <= kMostOblongElements;
}

template <class Problem>
Route least_squares(const Launch& launch, const Problem& problem) {
  const auto [small, work, order, largest] = footprint(problem);
  const Operand& a = problem.a;
  // One thread would take all of so many right-hand sides.
  const bool crowded = problem.b.present() && work > kMostWorkAlone && problem.x.cols > order;
  if (order > kLargestOblongOrder || a.rows * a.cols > kMostOblongElements || crowded)
    return Route::lapack;
  if constexpr (requires { problem.cutoff; }) {
    if (problem.cutoff.per_matrix.present()) {
      // The vendor route's whole SVD leaves the least work for each tolerance.
      if (order > kSmallSize && vendor_route::is_broadcast(a, launch.grid)) return Route::lapack;
      if (keeps_factors(launch, a, kLeastPerCoreOrder, 4)) return Route::per_core;
    }
  }
  // ops/lstsq.cpp has factored a small shared matrix once already.
  if (!small && keeps_factors(launch, a, 1, 2)) return Route::per_core;
  if (is_giant(launch, a) && problem.b.present()) return Route::lapack;
  if (is_long(launch, a)) return Route::per_core;
  const Route route = linear_system(launch, problem, kCrossover);
  return route == Route::lapack ? Route::per_core : route;
}

Route fastest_route(const Launch& launch, const QrProblem& p) {
  if (is_giant(launch, p.a)) return Route::lapack;
  return orthogonal_factors(launch, p, p.r.rows <= p.a.cols);
}
Route fastest_route(const Launch& launch, const SvdProblem& p) {
  return orthogonal_factors(launch, p, p.u.cols <= p.a.cols);
}
Route fastest_route(const Launch& launch, const RankProblem& p) {
  return keeps_factors(launch, p.a, 4, 4) ? Route::oblong : orthogonal_factors(launch, p, true);
}

Route fastest_route(const Launch& launch, const MatmulProblem& p) {
  return route_of_product(launch, p);
}

Route fastest_route(const Launch& launch, const EigProblem& p) {
  const std::int64_t order = p.a.rows;
  if (order > kLargestEig) return Route::lapack;
  if (order < kLeastPerCoreOrder) return Route::lanes;
  if (preferred_route()) return *preferred_route();
  // A pack takes as long as so many matrices do, one to a core.
  const double matrices = std::min(3.9, 0.6 + static_cast<double>(order) / 12);
  return static_cast<double>(launch.grid.count) < static_cast<double>(packs_of(launch)) * matrices
             ? Route::per_core
             : Route::lanes;
}

Route fastest_route(const Launch& launch, const SolveProblem& p) {
  return linear_system(launch, p, kCrossover);
}
Route fastest_route(const Launch& launch, const LuFactorProblem& p) {
  // Even a small matrix is quicker alone than in a pack that is nearly empty.
  const bool lone = p.a.rows >= 10 && occupancy(launch) <= 0.25 && !preferred_route();
  return lone && footprint(p).small ? Route::per_core : factorisation(launch, p, kCrossover);
}
Route fastest_route(const Launch& launch, const LuSolveProblem& p) {
  return solves_in_place(launch, p.b, kRowBytesOfTwoSolves) ? Route::oblong
                                                            : substitution(launch, p);
}
Route fastest_route(const Launch& launch, const TriangularSolveProblem& p) {
  const std::int64_t order = p.a.rows;
  // The count must not move a small matrix to other rounding, as lstsq solves a stack in pieces.
  if (order > kSmallSize && solves_in_place(launch, p.b, kRowBytesOfBands)) return Route::oblong;
  const bool few = p.b.present() && p.b.cols <= std::min<std::int64_t>(4, order / 4);
  return few && order > 4 && order < kCrossoverOfSubstitutions && !preferred_route()
             ? Route::bands
             : substitution(launch, p);
}
Route fastest_route(const Launch& launch, const CholeskySolveProblem& p) {
  if (!p.factored) return linear_system(launch, p, kCrossover);
  return solves_in_place(launch, p.b, kRowBytesOfTwoSolves) ? Route::oblong
                                                            : substitution(launch, p);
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

template <class Problem>
Route choose_route(const Launch& launch, const Problem& problem) {
  if (preferred_route() != Route::lapack) return fastest_route(launch, problem);
  return footprint(problem).small ? Route::lanes : Route::lapack;
}

#define MATSTACK_INSTANTIATE(family, Problem) \
  template Route choose_route(const Launch&, const Problem&);
MATSTACK_FOR_EACH_PROBLEM(MATSTACK_INSTANTIATE)

}  // namespace matstack::detail::cpu
