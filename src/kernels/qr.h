// Householder QR, and least squares by it.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "matstack/detail/householder.h"
#include "matstack/detail/substitution.h"
#include "matstack/detail/symmetry.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Makes one reflector for each of `taus`, and applies it to all the columns after its own. Leaves
/// R on and above the diagonal, and the reflectors below.
template <class Team, class T>
MATSTACK_INLINE void factor_qr(const Team& team, Tile<T> a, VectorView<T> taus) {
  for (int k = 0; k < taus.size; ++k) {
    const VectorView<T> column = a.col(k).from(k);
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
      : both_(arena.tile<T>(
            extent(problem.a.rows),
            extent(problem.r.rows > problem.a.cols ? problem.r.rows : problem.a.cols))),
        r_(arena.tile<T>(kStoresUpper ? 0 : extent(problem.r.rows), extent(problem.a.cols))),
        taus_(arena.vector<T>(both_.rows < r_.cols ? both_.rows : r_.cols)) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    const Tile<T> a = both_.head(both_.rows, r_.cols);
    team.load(a, problem.a);
    team.loaded();
    const RealOf<T> exponent = equilibrate(team, a);
    factor_qr(team, a, taus_);
    const Tile<T> upper = a.head(extent(problem.r.rows), a.cols);
    rescale_upper(team, upper, -exponent);
    if constexpr (kStoresUpper) {
      team.store_upper(problem.r, upper);
    } else {
      for_each(team, r_, [&](int i, int j) { r_(i, j) = i <= j ? a(i, j) : constant<T>(0); });
      team.store(problem.r, r_);
    }
    if (!problem.q.present()) return;
    const Tile<T> q = both_.head(both_.rows, upper.rows);
    expand_reflectors(team, q, taus_);
    team.store(problem.q, q);
  }

 private:
  /// A GPU is short of room for a second tile, and its teams clear R's lower part as they store it.
  static constexpr bool kStoresUpper = LaneTraits<RealOf<T>>::lanes == 1;

  /// Holds a, and then q.
  Tile<T> both_;
  Tile<T> r_;
  VectorView<T> taus_;
};

/// Reduces a least-squares problem to a square triangle. A wide matrix is factored as aᴴ = Q·R, and
/// then x = Q·R⁻ᴴ·b.
template <class T>
class LeastSquaresTiles {
 public:
  MATSTACK_INLINE LeastSquaresTiles(const Operand& a, bool wide, int columns, Arena& arena)
      : wide_(wide),
        taus_(arena.vector<T>(extent(a.rows < a.cols ? a.rows : a.cols))),
        both_(arena.tile<T>(extent(a.rows + a.cols) - taus_.size, taus_.size + columns)) {}

  [[nodiscard]] MATSTACK_INLINE int order() const { return taus_.size; }
  /// Where `a` is to be loaded, or if it is wide its adjoint.
  [[nodiscard]] MATSTACK_INLINE Tile<T> tall() const { return both_.head(both_.rows, order()); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> b() const { return wide_ ? reduced_b() : all_rows(); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> x() const { return wide_ ? all_rows() : reduced_b(); }

  /// Leaves triangle()·y = sides(), whose solution is to replace sides().
  template <class Team>
  MATSTACK_INLINE void reduce(const Team& team) const {
    factor_qr(team, wide_ ? tall() : both_, taus_);
    // Conjugating both sides saves conjugating R, whose tile also holds the reflectors.
    if (wide_) conjugate(team, reduced_b());
  }

  /// Lower triangular, with reflectors in the other half.
  [[nodiscard]] MATSTACK_INLINE Tile<T> triangle() const {
    const Tile<T> r = both_.head(order(), order());
    return wide_ ? r.transposed() : r.reversed();
  }
  /// In the order of triangle()'s rows.
  [[nodiscard]] MATSTACK_INLINE Tile<T> sides() const {
    return wide_ ? reduced_b() : reduced_b().upside_down();
  }

  /// Turns y into x().
  template <class Team>
  MATSTACK_INLINE void expand(const Team& team) const {
    if (!wide_) return;
    const Tile<T> y = all_rows();
    for_each(team, y,
             [&](int i, int j) { y(i, j) = i < order() ? conj(y(i, j)) : constant<T>(0); });
    for (int k = order() - 1; k >= 0; --k)
      reflect(team, both_.col(k).from(k), taus_[k], y.from(k, 0));
  }

 private:
  [[nodiscard]] MATSTACK_INLINE Tile<T> all_rows() const { return both_.from(0, order()); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> reduced_b() const {
    return all_rows().head(order(), both_.cols - order());
  }

  bool wide_;
  VectorView<T> taus_;
  /// The tall one of a and aᴴ, and beside it the right-hand sides.
  Tile<T> both_;
};

template <class T>
class QrSolveKernel {
 public:
  using Problem = QrSolveProblem;
  using V = RealOf<T>;

  MATSTACK_INLINE QrSolveKernel(const Problem& problem, Arena& arena)
      : system_(problem.a, problem.a.rows < problem.a.cols, extent(problem.b.cols), arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(system_.tall(), problem.a.rows < problem.a.cols ? problem.a.adjoint() : problem.a);
    team.load(system_.b(), problem.b);
    team.loaded();
    const V exponent = equilibrate(team, system_.tall()) - equilibrate(team, system_.b());
    system_.reduce(team);
    const V status = zero_pivot_status(team, system_.tall());
    solve_lower(team, system_.triangle(), Diagonal::stored, system_.sides());
    system_.expand(team);
    store_solution(team, problem, system_.x(), exponent, status);
    store_rank(team, problem.rank, index_lane<V>(system_.order()), status);
  }

 private:
  LeastSquaresTiles<T> system_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
