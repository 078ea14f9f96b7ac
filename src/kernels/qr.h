// Householder QR, and least squares by it.
#pragma once

#include "kernels/householder.h"
#include "kernels/problems.h"
#include "kernels/substitution.h"
#include "kernels/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Makes one reflector for each of `taus`, and applies it to all the columns after its own. Leaves
/// R on and above the diagonal, and the reflectors below.
template <class Team, class T>
MATSTACK_INLINE void factor_qr(const Team& team, Tile<T> a, Strip<T> taus) {
  for (int k = 0; k < taus.size; ++k) {
    const Strip<T> column = a.col(k).from(k);
    const Reflection<T> reflection = make_reflector(team, column);
    if (team.rank() == 0) {
      column[0] = T(reflection.beta);
      taus[k] = reflection.tau;
    }
    reflect(team, column, conj(reflection.tau), a.from(k, k + 1));
  }
  team.sync();
}

template <class T>
class QrKernel {
 public:
  using Problem = QrProblem;

  MATSTACK_INLINE QrKernel(const Problem& problem, Arena& arena)
      : r_(arena.tile<T>(extent(problem.r.rows), extent(problem.a.cols))),
        both_(arena.tile<T>(extent(problem.a.rows), r_.rows > r_.cols ? r_.rows : r_.cols)),
        taus_(arena.strip<T>(both_.rows < r_.cols ? both_.rows : r_.cols)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, r_.cols);
    team.load(a, problem.a);
    team.loaded();
    const RealOf<T> exponent = centre_range(team, a);
    factor_qr(team, a, taus_);
    for_each(team, r_, [&](int i, int j) { r_(i, j) = i <= j ? a(i, j) : constant<T>(0); });
    rescale(team, r_, -exponent);
    team.store(problem.r, r_);
    if (!problem.q.present()) return;
    const Tile<T> q = both_.head(both_.rows, r_.rows);
    expand_reflectors(team, q, taus_);
    team.store(problem.q, q);
  }

 private:
  Tile<T> r_;
  /// Holds a, and then q.
  Tile<T> both_;
  Strip<T> taus_;
};

/// A wide matrix is factored as aᴴ = Q·R, and then x = Q·R⁻ᴴ·b.
template <class T>
class QrSolveKernel {
 public:
  using Problem = QrSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE QrSolveKernel(const Problem& problem, Arena& arena)
      : wide_(problem.a.rows < problem.a.cols),
        taus_(arena.strip<T>(extent(wide_ ? problem.a.rows : problem.a.cols))),
        both_(arena.tile<T>(extent(wide_ ? problem.a.cols : problem.a.rows),
                            taus_.size + extent(problem.b.cols))) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const int rank = taus_.size;
    const Tile<T> a = both_.head(both_.rows, rank);
    const Tile<T> r = both_.head(rank, rank);
    const Tile<T> all_rows = both_.from(0, rank);
    const Tile<T> top_rows = all_rows.head(rank, all_rows.cols);
    const Tile<T> b = wide_ ? top_rows : all_rows;
    team.load(a, wide_ ? problem.a.adjoint() : problem.a);
    team.load(b, problem.b);
    team.loaded();
    const V exponent = centre_range(team, a) - centre_range(team, b);
    factor_qr(team, wide_ ? a : both_, taus_);
    const V status = zero_pivot_status(team, a);

    if (wide_) {
      // Conjugating both sides saves conjugating R, whose tile also holds the reflectors.
      conjugate(team, top_rows);
      solve_lower(team, r.transposed(), Diagonal::stored, top_rows);
      for_each(team, all_rows, [&](int i, int j) {
        all_rows(i, j) = i < rank ? conj(all_rows(i, j)) : constant<T>(0);
      });
      for (int k = rank - 1; k >= 0; --k) {
        reflect(team, a.col(k).from(k), taus_[k], all_rows.from(k, 0));
      }
    } else {
      solve_upper(team, r, Diagonal::stored, top_rows);
    }
    store_solution(team, problem, wide_ ? all_rows : top_rows, exponent, status);
    store_rank(team, problem.rank, index_lane<V>(rank), status);
  }

 private:
  bool wide_;
  Strip<T> taus_;
  /// The tall one of a and aᴴ, and beside it the right-hand sides.
  Tile<T> both_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
