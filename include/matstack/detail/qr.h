// Householder QR, and least squares by it: LAPACK's geqr2 and org2r, after scaling into range.
#pragma once

#include "matstack/detail/householder.h"
#include "matstack/detail/substitution.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Makes one reflector for each of `taus`, and applies it to all the columns after its own. Leaves
/// R on and above the diagonal, and the reflectors below.
template <AnyTeam Team, class T>
MATSTACK_INLINE void factor_qr(const Team& team, Tile<T> a, VectorView<T> taus) {
  for_steps(team, taus.size, [&](int k) {
    const VectorView<T> column = a.col(k).from(k);
    const Reflection<T> reflection = make_reflector(team, column);
    if (team.rank() == 0) {
      column[0] = T(reflection.beta);
      taus[k] = reflection.tau;
    }
    reflect(team, column, conj(reflection.tau), a.from(k, k + 1));
  });
  team.sync();
}

/// R and then Q take the place of the matrix, so R must be used first.
template <class T>
struct Qr {
  /// The matrix, and then any more columns that Q is to have.
  Tile<T> both;
  /// The matrix's columns.
  int cols;
  /// As many as its shorter side.
  VectorView<T> taus;

  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return both.head(both.rows, cols); }

  /// Returns a tile with the first `rows` of R on and above its diagonal.
  template <AnyTeam Team>
  MATSTACK_INLINE Tile<T> factor(const Team& team, int rows) const {
    const RealOf<T> exponent = equilibrate(team, input());
    factor_qr(team, input(), taus);
    rescale_upper(team, both.head(rows, cols), -exponent);
    return both.head(rows, cols);
  }

  /// Returns a tile with the first `count` columns of Q.
  template <AnyTeam Team>
  MATSTACK_INLINE Tile<T> expand(const Team& team, int count) const {
    expand_reflectors(team, both.head(both.rows, count), taus);
    return both.head(both.rows, count);
  }
};

/// Reduces a least-squares problem to a square triangle. A wide matrix is factored as aᴴ = Q·R, and
/// then x = Q·R⁻ᴴ·b.
template <class T>
class LeastSquares {
 public:
  /// `both` has the tall one of a and aᴴ, and beside it the right-hand sides. `taus` has an element
  /// for each of the former's columns.
  MATSTACK_INLINE LeastSquares(bool wide, VectorView<T> taus, Tile<T> both)
      : wide_(wide), taus_(taus), both_(both) {}

  [[nodiscard]] MATSTACK_INLINE int order() const { return taus_.size; }
  /// Where `a` is to be loaded, or if it is wide its adjoint.
  [[nodiscard]] MATSTACK_INLINE Tile<T> tall() const { return both_.head(both_.rows, order()); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> b() const { return wide_ ? reduced_b() : all_rows(); }
  [[nodiscard]] MATSTACK_INLINE Tile<T> x() const { return wide_ ? all_rows() : reduced_b(); }

  /// For a matrix of full rank, as by LAPACK's gels. Returns the status.
  template <AnyTeam Team>
  MATSTACK_INLINE RealOf<T> solve(const Team& team) const {
    const RealOf<T> exponent = equilibrate(team, tall()) - equilibrate(team, b());
    reduce(team);
    const RealOf<T> status = zero_pivot_status(team, tall());
    solve_lower(team, triangle(), Diagonal::stored, sides());
    expand(team);
    finish_result(team, x(), exponent, status);
    return status;
  }

  /// Leaves triangle()·y = sides(), whose solution is to replace sides().
  template <AnyTeam Team>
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
  template <AnyTeam Team>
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
  Tile<T> both_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
