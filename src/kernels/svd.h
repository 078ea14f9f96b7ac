// The singular value decomposition: Householder bidiagonalisation, then QR iteration. It takes
// several times fewer operations than Jacobi's method, and U stays orthonormal when rank is lost.
#pragma once

#include "kernels/problems.h"
#include "kernels/results.h"
#include "matstack/detail/bidiagonal.h"
#include "matstack/detail/householder.h"
#include "matstack/detail/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class V>
struct SvdOutcome {
  /// The singular values are still multiplied by 2^exponent.
  V exponent;
  V status;
  /// det(u·vh), for a real square matrix.
  V orientation;
};

/// Decomposes a square or tall matrix, in the memory that then holds u.
template <class T>
class SvdTiles {
 public:
  using V = RealOf<T>;

  /// `u_cols` is 0 for the values alone.
  MATSTACK_INLINE SvdTiles(int rows, int cols, int u_cols, Arena& arena)
      : u(arena.tile<T>(rows, u_cols > cols ? u_cols : cols)),
        vh(arena.tile<T>(u_cols > 0 ? cols : 0, cols)),
        left_taus_(arena.vector<T>(cols)),
        right_taus_(arena.vector<T>(cols)),
        bidiagonal_(cols, arena) {}

  /// For the thin factors of `a`, or of its transpose if it is wide.
  MATSTACK_INLINE static SvdTiles thin(const Operand& a, Arena& arena) {
    const int shorter = extent(a.rows < a.cols ? a.rows : a.cols);
    return {extent(a.rows + a.cols) - shorter, shorter, shorter, arena};
  }

  /// Where the matrix is to be loaded.
  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return u.head(u.rows, vh.cols); }
  /// Descending.
  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return bidiagonal_.diagonal; }

  [[nodiscard]] MATSTACK_INLINE const Bidiagonal<V>& bidiagonal() const { return bidiagonal_; }

  /// The first half of decompose(), after which the scaled matrix is u·bidiagonal()·vh.
  template <class Team>
  MATSTACK_INLINE Normalised<V> reduce(const Team& team) const {
    const Normalised<V> scaling = normalise(team, input());
    bidiagonalise(team);
    if (vh.rows > 0) {
      // The right reflectors were made on aᵀ, so their product is vhᵀ and needs no conjugation.
      expand_shifted_reflectors(team, vh.transposed(), input().transposed(), right_taus_);
      expand_reflectors(team, u, left_taus_);
    }
    return scaling;
  }

  template <class Team>
  MATSTACK_HD SvdOutcome<V> decompose(const Team& team) const {
    const int n = vh.cols;
    const Normalised<V> scaling = reduce(team);
    const Tile<T> left = u.head(vh.rows > 0 ? u.rows : 0, n);
    const Tile<T> right = vh.transposed().head(vh.rows, n);
    const V convergence = bidiagonal_.diagonalise(team, left, right);

    const VectorView<V> s = values();
    V orientation(1);
    if constexpr (!kIsComplex<T>) {
      // A real reflector that is not the identity has determinant -1, and a rotation has +1.
      const auto sign_of = [](V tau) { return select(is_zero(tau), V(1), V(-1)); };
      for (int k = 0; k < n; ++k) {
        orientation =
            with_sign_of(orientation, s[k]) * sign_of(left_taus_[k]) * sign_of(right_taus_[k]);
      }
    }
    clear_negative_zeros(team, left);
    for_each(team, n, [&](int j) {
      const V sign = with_sign_of(V(1), s[j]);
      for (int i = 0; i < right.rows; ++i) right(i, j) = without_negative_zero(right(i, j) * sign);
      s[j] = abs(s[j]);
    });
    sort_with_columns(team, s, Order::descending, left, right);
    return {scaling.exponent, first_failure(scaling.status, convergence), orientation};
  }

  Tile<T> u;
  Tile<T> vh;

 private:
  template <class Team>
  MATSTACK_INLINE void bidiagonalise(const Team& team) const {
    const Tile<T> a = input();
    for (int k = 0; k < a.cols; ++k) {
      const VectorView<T> column = a.col(k).from(k);
      const Reflection<T> left = make_reflector(team, column);
      Reflection<T> right{constant<T>(0), V(0)};
      if (k + 1 < a.cols) {
        reflect(team, column, conj(left.tau), a.from(k, k + 1));
        const VectorView<T> row = a.row(k).from(k + 1);
        right = make_reflector(team, row);
        reflect(team, row, conj(right.tau), a.from(k + 1, k + 1).transposed());
      }
      if (team.rank() == 0) {
        left_taus_[k] = left.tau;
        right_taus_[k] = right.tau;
        bidiagonal_.diagonal[k] = left.beta;
        bidiagonal_.above[k] = right.beta;
      }
    }
    team.sync();
  }

  VectorView<T> left_taus_;
  VectorView<T> right_taus_;
  Bidiagonal<V> bidiagonal_;
};

template <class T>
class SvdKernel {
 public:
  using Problem = SvdProblem;

  MATSTACK_INLINE SvdKernel(const Problem& problem, Arena& arena)
      : svd_(extent(problem.a.rows), extent(problem.a.cols), extent(problem.u.cols), arena) {}

  template <class Team>
  MATSTACK_INLINE void run(const Team& team, const Problem& problem) const {
    team.load(svd_.input(), problem.a);
    team.loaded();
    const auto [exponent, status, orientation] = svd_.decompose(team);
    rescale(team, svd_.values().as_column(), -exponent);
    store_result(team, problem.s, svd_.values().as_column(), status);
    team.store_index(problem.status, status);
    if (!problem.u.present()) return;
    store_result(team, problem.u, svd_.u, status);
    store_result(team, problem.vh, svd_.vh, status);
  }

 private:
  SvdTiles<T> svd_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
