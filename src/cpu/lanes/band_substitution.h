// A triangular solve with a matrix in each lane and few right-hand sides. Packing the matrices is
// nearly all of its work, so it packs only their triangles, a band of rows at a time, and scales
// nothing. Each element takes its terms in the order of the tile kernel, and so rounds alike.
#pragma once

#include "cpu/lanes/pack_team.h"
#include "kernels/triangular.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class P>
class BandSubstitution {
 public:
  using V = RealOf<P>;

  BandSubstitution(const TriangularSolveProblem& problem, Arena& arena)
      : band_(arena.tile<P>(kRows, extent(problem.a.rows))),
        x_(arena.tile<P>(band_.cols, extent(problem.x.cols))) {}

  /// Stores the solutions and a status of 0. Returns the lanes for which these may be wrong: those
  /// with an extreme diagonal or right-hand side, or a solution that is not finite.
  MaskOf<V> solve(const PackTeam& team, const TriangularSolveProblem& problem) const {
    const int n = x_.rows;
    team.load(x_, problem.b);
    MaskOf<V> doubtful = V(0) > V(0);
    for (int j = 0; j < x_.cols; ++j) {
      doubtful = doubtful | is_extreme(largest_magnitude(team, x_.col(j).as_column().transposed()));
    }
    const Tile<P> x = problem.upper ? x_.upside_down() : x_;
    V largest_pivot(0);
    for (int top = 0; top < n; top += kRows) {
      const Tile<P> band = load_band(team, problem, top, min(kRows, n - top));
      Divisor<P> pivots[kRows];
      for (int i = 0; i < band.rows; ++i) {
        const P pivot = problem.unit_diagonal ? constant<P>(1) : band(i, top + i);
        largest_pivot = max(largest_pivot, abs_max(pivot));
        pivots[i] = Divisor<P>(pivot);
      }
      for (int j = 0; j < x.cols; ++j) solve_band(band, top, pivots, x.col(j));
    }
    doubtful = doubtful | is_extreme(largest_pivot) | has_non_finite(team, x.from(n - 1, 0));
    team.store(problem.x, x_);
    team.store_index(problem.status, V(0));
    return doubtful;
  }

 private:
  using S = ScalarOf<V>;
  static constexpr int kRows = 8 / kParts<P>;

  /// Rows from `top` on of the triangle, turned so that it is a lower one, as far as its diagonal.
  Tile<P> load_band(const PackTeam& team, const TriangularSolveProblem& problem, int top,
                    int count) const {
    const Tile<P> band = band_.head(count, top + count);
    Operand part = problem.a;
    const std::int64_t corner = part.rows - band.cols;
    part.data =
        static_cast<S*>(part.data) +
        (problem.upper ? corner * (part.row_stride + part.col_stride) : top * part.row_stride);
    part.rows = band.rows;
    part.cols = band.cols;
    team.load(band, part);
    return problem.upper ? band.reversed() : band;
  }

  /// A short band repeats its last row.
  static void solve_band(Tile<P> band, int top, const Divisor<P> (&pivots)[kRows],
                         VectorView<P> x) {
    P rest[kRows];
    const P* rows[kRows];
    MATSTACK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      rest[i] = x[top + min(i, band.rows - 1)];
      rows[i] = &band(min(i, band.rows - 1), 0);
    }
    for (int k = 0; k < top; ++k) {
      MATSTACK_UNROLL
      for (int i = 0; i < kRows; ++i)
        rest[i] = sub_product(rest[i], rows[i][k * band.col_stride], x[k]);
    }
    MATSTACK_UNROLL
    for (int k = 0; k < kRows; ++k) {
      if (k == band.rows) break;
      const P solved = x[top + k] = pivots[k].divide(rest[k]);
      MATSTACK_UNROLL
      for (int i = k + 1; i < kRows; ++i) {
        rest[i] = sub_product(rest[i], rows[i][(top + k) * band.col_stride], solved);
      }
    }
  }

  Tile<P> band_;
  Tile<P> x_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
