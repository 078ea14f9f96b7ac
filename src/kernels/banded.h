// The kernels for banded systems.
#pragma once

#include "kernels/results.h"
#include "kernels/traits.h"
#include "matstack/detail/partitioned_tridiagonal.h"

namespace matstack::detail {

// Statuses are as in the LU family.

/// The bands are columns. Those beside the diagonal are empty if it has one element.
struct TridiagonalProblem {
  Operand diagonal;
  Operand below;
  Operand above;
  Operand b;
  Operand x;
  Operand status;
};

/// Element (i, j) of the matrix is in column j of `bands`, i - j rows after the diagonal's. The
/// last `below` rows are below the diagonal.
struct BandedProblem {
  Operand bands;
  Operand b;
  Operand x;
  Operand status;
  int below;
};

inline namespace MATSTACK_TARGET {

template <class T>
class TridiagonalKernel {
 public:
  using Problem = TridiagonalProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE TridiagonalKernel(const Problem& problem, Arena& arena)
      : most_parts_(most_parts(problem.b)),
        ends_(arena.tile<T>(most_parts_ > 1 ? 2 * most_parts_ + 2 : 0, Partitioned::kEndColumns)),
        system_{arena.tile<T>(3, extent(problem.b.rows)),
                arena.tile<T>(extent(problem.b.rows), extent(problem.b.cols))},
        spike_(arena.line<T>(most_parts_ > 1 ? system_.b.rows : 0)) {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Prepared prepared = load(team, problem);
    if constexpr (LaneTraits<V>::lanes == 1) {
      int parts = 1;
      while (2 * parts <= min(team.size(), most_parts_)) parts *= 2;
      if (parts > 1) return run_in_parts(team, problem, parts, prepared);
    }
    store_solution(team, problem, system_.b, prepared.exponent, system_.solve(team));
  }

 private:
  using Prepared = typename TridiagonalSystem<T>::Prepared;
  using Partitioned = PartitionedTridiagonal<T>;

  /// A warp's worth, or for a long system a block's.
  MATSTACK_INLINE static int most_parts(const Operand& b) {
    if (LaneTraits<V>::lanes > 1 || b.cols > 1 || b.rows < 32) return 1;
    return min(extent(b.rows / 8), b.rows <= 2048 ? 32 : 512);
  }

  template <AnyTeam Team>
  MATSTACK_INLINE Prepared load(const Team& team, const Problem& problem) const {
    team.load(system_.diagonal().as_column(), problem.diagonal);
    if (system_.b.rows > 1) {
      team.load(system_.below().as_column(), problem.below);
      team.load(system_.above().as_column(), problem.above);
    }
    team.load(system_.b, problem.b);
    team.loaded();
    return system_.prepare(team);
  }

  /// Only elimination can say which pivot is zero, so it takes over a matrix that might have one.
  template <AnyTeam Team>
  MATSTACK_INLINE void run_in_parts(const Team& team, const Problem& problem, int parts,
                                    const Prepared& prepared) const {
    const bool clear = Partitioned(system_, spike_, ends_, parts).solve(team, prepared.largest);
    const VectorView<T> x = system_.b.col(0);
    V status(0);
    if (team.any_of(!clear)) {
      for_each(team, x.size, [&](int i) { spike_[i] = x[i]; });
      load(team, problem);
      status = select(clear, V(0), system_.solve(team));
      for_each(team, x.size, [&](int i) { x[i] = select(clear, spike_[i], x[i]); });
    }
    store_solution(team, problem, system_.b, prepared.exponent, status);
  }

  int most_parts_;
  Tile<T> ends_;
  TridiagonalSystem<T> system_;
  VectorView<T> spike_;
};

template <class T>
class BandedKernel {
 public:
  using Problem = BandedProblem;

  MATSTACK_INLINE BandedKernel(const Problem& problem, Arena& arena)
      : system_{arena.tile<T>(extent(problem.b.rows), extent(problem.bands.rows) + problem.below),
                arena.tile<T>(extent(problem.b.rows), extent(problem.b.cols)), problem.below} {}

  template <AnyTeam Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(system_.bands(), problem.bands);
    team.load(system_.b, problem.b);
    team.loaded();
    const RealOf<T> status = system_.solve(team);
    team.store(problem.x, system_.b);
    team.store_index(problem.status, status);
  }

 private:
  BandedSystem<T> system_;
};

/// For `width` diagonals, of which elimination clears `below`.
constexpr Footprint banded_footprint(std::int64_t width, std::int64_t below, const Operand& b) {
  constexpr std::int64_t kMostSmallElements = 8 << 10;
  const std::int64_t elements = b.rows * (width + b.cols);
  // Elimination walks along its tiles, so a pack gains long after it has overflowed the cache.
  return {.small = elements <= kMostSmallElements,
          .work = 4 * static_cast<double>(elements) * static_cast<double>(below + 1),
          .order = width,
          .largest = elements / 8};
}

inline constexpr Routes kBandedRoutes{
    .tiles_in_blocks = BlockWork::lines, .tiles_at_any_size = true, .small_teams = true};

template <>
struct Traits<TridiagonalProblem> {
  template <class T>
  using Kernel = TridiagonalKernel<T>;
  static constexpr Routes kRoutes = kBandedRoutes;
  static constexpr Footprint footprint(const TridiagonalProblem& p) {
    return banded_footprint(3, 1, p.b);
  }
};

template <>
struct Traits<BandedProblem> {
  template <class T>
  using Kernel = BandedKernel<T>;
  static constexpr Routes kRoutes = kBandedRoutes;
  static constexpr Footprint footprint(const BandedProblem& p) {
    return banded_footprint(p.bands.rows + p.below, p.below, p.b);
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
