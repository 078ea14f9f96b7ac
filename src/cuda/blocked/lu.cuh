// The LU family from 33×33 on, right-looking as LAPACK's getrf is. Each step factors a panel, makes
// all its swaps at once in the other columns, solves for their entries in its rows, and updates the
// rest by a product. Unlike gesv and getri, it carries the right-hand sides, or L⁻¹, through the
// same steps, which saves the forward substitution.
#pragma once

#include "cuda/blocked/panel_lu.cuh"
#include "cuda/blocked/triangular.cuh"
#include "kernels/lu.h"
#include "kernels/results.h"

namespace matstack::detail::cuda {

/// What elimination leaves below the diagonal: nothing of use, L, or L⁻¹.
enum class Below { unused, factor, inverse };

template <class T, int W, Below Lower>
class BlockedLu {
 public:
  using Element = T;
  using V = RealOf<T>;

  MATSTACK_INLINE BlockedLu(int n, Arena& arena, int sides = 0)
      : both_(aligned_tile<T>(arena, n, sides > 0 ? whole_patches(n) + sides : n)),
        substitution_(n + (Lower == Below::inverse ? W : 0), both_.cols, arena),
        panel_(n, arena),
        swaps_(arena.vector<V>(n)),
        origins_(arena.vector<int>(Lower == Below::inverse ? n : 0)) {}

  [[nodiscard]] __device__ Tile<T> input() const { return both_.head(both_.rows, both_.rows); }
  [[nodiscard]] __device__ Tile<T> lu() const { return input(); }
  /// factor() multiplies these by L⁻¹·P.
  [[nodiscard]] __device__ Tile<T> sides() const {
    return both_.from(0, whole_patches(both_.rows));
  }
  [[nodiscard]] __device__ VectorView<V> swaps() const { return swaps_; }
  /// With Below::inverse, the row of the input that each row of the factors came from.
  [[nodiscard]] __device__ VectorView<int> origins() const { return origins_; }
  [[nodiscard]] __device__ const BlockedSubstitution<T, W>& substitution() const {
    return substitution_;
  }

  /// Starts with equilibrate_system().
  __device__ __forceinline__ Equilibration<V> factor(const BlockTeam& team, bool pivoting,
                                                     Tile<T> b, Tile<V> work) const {
    const Equilibration<V> scaling = equilibrate_system(team, input(), b, work);
    for (int i = team.rank(); i < origins_.size; i += team.size()) origins_[i] = i;
    team.sync();
    for (int first = 0; first < both_.rows; first += W) {
      const int width = ::min(W, both_.rows - first);
      const Tile<T> columns = both_.from(first, first).head(both_.rows - first, width);
      const Tile<T> multipliers = panels().tall(columns.rows, width);
      panel_.factor(columns, multipliers, pivoting, swaps_.from(first), first,
                    origins_.from(::min(first, origins_.size)));
      team.sync();
      if constexpr (Lower != Below::unused) {
        // For L⁻¹ these columns start again as the identity's, and are then updated like the rest.
        Walk(multipliers).share<2>(team, [&](int i, int j) {
          if (Lower == Below::factor && i > j) columns(i, j) = multipliers(i, j);
          if (Lower == Below::inverse && i >= width) columns(i, j) = constant<T>(0);
        });
      }
      const int start = Lower == Below::unused ? first + width : 0;
      for (int j = start + team.rank(); j < both_.cols; j += team.size()) {
        finish_column(first, width, j);
      }
      team.sync();
      const int left = Lower == Below::inverse ? 0 : first + width;
      panels().subtract_product(both_.from(first + width, left), width, left);
      team.sync();
    }
    return scaling;
  }

 private:
  [[nodiscard]] __device__ const Panels<T, W>& panels() const { return substitution_.panels; }

  /// Makes the panel's swaps in column j, and solves for its entries in the panel's rows.
  __device__ __forceinline__ void finish_column(int first, int width, int j) const {
    const VectorView<T> column = both_.col(j).from(first);
    const int in_panel = Lower != Below::unused && j >= first && j < first + width ? j - first : -1;
    if (in_panel >= 0 && Lower != Below::inverse) return;
    PanelLine<T, W> x;
    if (in_panel < 0) {
      panel_.take_pivot_rows(column, x);
    } else {
#pragma unroll
      for (int i = 0; i < W; ++i) x[i] = constant<T>(i == in_panel ? 1 : 0);
    }
    if (Lower == Below::inverse || j >= first) {
      substitute(panels().tall(width), width, x, [](int, T entry) { return entry; });
      panels().set_wide_column(j, x);
    }
#pragma unroll
    for (int i = 0; i < W; ++i) {
      if (i > in_panel && i < width) column[i] = x[i];
    }
  }

  Tile<T> both_;
  BlockedSubstitution<T, W> substitution_;
  PanelLu<T, W> panel_;
  VectorView<V> swaps_;
  VectorView<int> origins_;
};

template <class T, int W>
using BlockedFactorKernel = FactorKernel<BlockedLu<T, W, Below::factor>>;

template <class T, int W>
class BlockedSolveKernel {
 public:
  using Problem = SolveProblem;

  MATSTACK_INLINE BlockedSolveKernel(const Problem& problem, Arena& arena)
      : lu_(extent(problem.a.rows), arena, extent(problem.b.cols)),
        work_(equilibration_work<RealOf<T>>(arena, extent(problem.a.rows))) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> b = lu_.sides();
    team.load(lu_.input(), problem.a);
    team.load(b, problem.b);
    team.loaded();
    const RealOf<T> b_exponent = equilibrate(team, b);
    const RealOf<T> exponent = lu_.factor(team, problem.pivot, b, work_).solution_exponent();
    lu_.substitution().solve_lower(team, lu_.lu().reversed(), Diagonal::stored, b.upside_down());
    store_solution(team, problem, b, exponent - b_exponent, zero_pivot_status(team, lu_.lu()));
  }

 private:
  BlockedLu<T, W, Below::unused> lu_;
  Tile<RealOf<T>> work_;
};

/// Solves against the identity, in place.
template <class T, int W>
class BlockedInverseKernel {
 public:
  using Problem = SolveProblem;

  MATSTACK_INLINE BlockedInverseKernel(const Problem& problem, Arena& arena)
      : lu_(extent(problem.a.rows), arena),
        places_(arena.vector<int>(extent(problem.a.rows))),
        work_(equilibration_work<RealOf<T>>(arena, places_.size)) {}

  __device__ __forceinline__ void run(const BlockTeam& team, const Problem& problem) const {
    const Tile<T> a = lu_.input();
    team.load(a, problem.a);
    team.loaded();
    const auto scaling = lu_.factor(team, problem.pivot, {}, work_);
    const RealOf<T> status = zero_pivot_status(team, a);
    for (int k = team.rank(); k < a.rows; k += team.size()) places_[lu_.origins()[k]] = k;
    lu_.substitution().solve_upper_in_place(team, a);
    unscale_inverse(team, a, scaling, [&](int k) { return lu_.origins()[k]; });
    team.store_each(problem.x, a, [&](int i, int j) {
      return is_zero(status) ? a(i, places_[j]) : not_a_number<T>();
    });
    team.store_index(problem.status, status);
  }

 private:
  BlockedLu<T, W, Below::inverse> lu_;
  VectorView<int> places_;
  Tile<RealOf<T>> work_;
};

}  // namespace matstack::detail::cuda
