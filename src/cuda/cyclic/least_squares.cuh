// Least squares by QR in a block's registers, for a matrix that is not wide. One too tall for them
// comes a block of rows at a time, each factored below the R of those before it.
//
// This is the quick half of detail/minimum_norm.h. It scales nothing and cuts nothing, and leaves
// any matrix that may need either to a second launch.
#pragma once

#include <bit>

#include "cuda/cyclic/householder.cuh"
#include "cuda/cyclic/substitution.cuh"
#include "kernels/rank.h"

namespace matstack::detail::cuda {

struct QuickLeastSquares {
  SvdSolveProblem given;
  /// Whether the cutoff does not apply.
  bool full_rank;
  /// For each matrix, whether it is left to the second launch.
  bool* doubtful;
};

template <class T>
class CyclicLeastSquaresKernel {
 public:
  using Problem = QuickLeastSquares;
  using V = RealOf<T>;
  static constexpr int kMostThreads = most_cyclic_threads(sizeof(T));

  static CyclicShape shape_for(const Problem& problem) {
    const Operand& a = problem.given.a;
    const std::int64_t cols = a.cols + problem.given.b.cols;
    for (std::int64_t rows = a.rows;; rows = std::bit_floor(static_cast<std::uint64_t>(rows - 1))) {
      // A block should bring at least half as many new rows as R has.
      if (rows < a.rows && 2 * rows < 3 * a.cols) return {};
      const CyclicShape shape = cyclic_shape(rows, cols, CyclicMatrix<T>::kSlots);
      if (rows == 1 || (shape.lanes > 0 && shape.threads() <= kMostThreads)) return shape;
    }
  }

  MATSTACK_INLINE CyclicLeastSquaresKernel(const Problem& problem, CyclicShape shape, Arena& arena)
      : shape_(shape),
        both_(striped_tile<T>(arena, shape,
                              detail::min(extent(problem.given.a.rows), shape.most_rows()),
                              extent(problem.given.a.cols + problem.given.b.cols))),
        reflectors_(shape, both_.rows, extent(problem.given.a.cols), arena),
        pivots_(arena.vector<Divisor<T>>(reflectors_.taus.size)),
        cutoff_(arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const SvdSolveProblem& given = problem.given;
    const int n = pivots_.size;
    cutoff_.load(team, given.cutoff);
    const bool in_range = reduce(team, given);
    for_each(team, n, [&](int k) { pivots_[k] = Divisor<T>(both_(k, k)); });

    // One substitution gives both R⁻¹, for the bound on the condition, and the solution.
    CyclicMatrix<T> x(shape_, n, both_.cols);
    V square(0);
    x.read(both_, [&](int i, int j, T entry) {
      if (j >= n) return entry;
      if (i <= j) square = square + abs2(entry);
      return constant<T>(i == j && !problem.full_rank ? 1 : 0);
    });
    solve_upper(both_, pivots_, x, [&](int k) { return problem.full_rank ? n : k; });
    V inverse_square(0);
    x.transform([&](int, int j, T entry) {
      inverse_square = inverse_square + (j < n ? abs2(entry) : finite_probe(entry));
      return entry;
    });
    const V bound = sqrt(team_sum(team, square)) * sqrt(team_sum(team, inverse_square));
    const V rtol = cutoff_.relative(given.cutoff);
    const bool clear = in_range && rtol >= 0 && bound * max(V(Limits<V>::eps), rtol) < V(0.25);
    if (team.rank() == 0) problem.doubtful[team.matrix()] = !clear;
    if (!clear) return;
    x.write(both_, n);
    team.store(given.x, both_.from(0, n).head(n, both_.cols - n));
    team.store_index(given.rank, n);
    team.store_index(given.status, 0);
  }

 private:
  /// Leaves R and Qᴴ·b at the top of the tile. Returns whether they needed no scaling.
  __device__ __forceinline__ bool reduce(const BlockTeam& team,
                                         const SvdSolveProblem& given) const {
    const int n = pivots_.size;
    V largest_in_a(0);
    V largest_in_b(0);
#pragma unroll 1
    for (int done = 0; done < given.a.rows;) {
      const int kept = done > 0 ? n : 0;
      const int taken = ::min(both_.rows - kept, extent(given.a.rows) - done);
      const Tile<T> block = both_.head(kept + taken, both_.cols);
      team.load_part(block.from(kept, 0).head(taken, n), given.a, done, 0);
      team.load_part(block.from(kept, n), given.b, done, 0);
      team.loaded();
      CyclicMatrix<T> a(shape_, block.rows, block.cols);
      a.read(block, [&](int i, int j, T entry) {
        if (i < kept) return i <= j ? entry : constant<T>(0);
        largest_in_a = j < n ? max(largest_in_a, abs_max(entry)) : largest_in_a;
        largest_in_b = j < n ? largest_in_b : max(largest_in_b, abs_max(entry));
        return entry;
      });
      reflectors_.factor(team, a, block, n);
      done += taken;
    }
    return !is_extreme(team_max(team, largest_in_a)) && !is_extreme(team_max(team, largest_in_b));
  }

  CyclicShape shape_;
  /// Holds a and b side by side.
  Tile<T> both_;
  CyclicReflectors<T> reflectors_;
  VectorView<Divisor<T>> pivots_;
  CutoffTile<V> cutoff_;
};

/// The second launch: `Kernel` on just the doubtful matrices.
template <class Kernel>
class SecondOpinion {
 public:
  struct Problem {
    typename Kernel::Problem given;
    const bool* doubtful;
  };

  MATSTACK_INLINE SecondOpinion(const Problem& problem, Arena& arena)
      : kernel_(problem.given, arena) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    if (problem.doubtful[team.matrix()]) kernel_.run(team, problem.given);
  }

 private:
  Kernel kernel_;
};

}  // namespace matstack::detail::cuda
