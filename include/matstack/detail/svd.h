// The singular value decomposition: Householder bidiagonalisation, then QR iteration, as in
// LAPACK's gesvd. It takes several times fewer operations than Jacobi's method, and U stays
// orthonormal when rank is lost.
#pragma once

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

/// Decomposes with an Svd or one of its like, and leaves the results as users get them. Returns
/// the status.
template <AnyTeam Team, class Factors>
MATSTACK_INLINE typename Factors::V decompose(const Team& team, const Factors& svd) {
  const auto outcome = svd.decompose_scaled(team);
  finish_result(team, svd.values().as_column(), -outcome.exponent, outcome.status);
  blank_if_failed(team, svd.u.head(svd.vh.rows > 0 ? svd.u.rows : 0, svd.u.cols), outcome.status);
  blank_if_failed(team, svd.vh, outcome.status);
  return outcome.status;
}

/// The determinant of a real reflector, which is -1 unless it is the identity.
template <class V>
MATSTACK_INLINE V reflector_determinant(V tau) {
  return select(is_zero(tau), V(1), V(-1));
}

/// Decomposes a square or tall matrix, in the memory that then holds u.
template <class T>
class Svd {
 public:
  using V = RealOf<T>;

  /// `u` has the matrix's rows, and as many columns as it, or as U if that has more. `vh` is
  /// square, or has no rows for the values alone. The rest have an element for each column.
  MATSTACK_INLINE Svd(Tile<T> left, Tile<T> right, VectorView<T> left_taus,
                      VectorView<T> right_taus, Bidiagonal<V> bidiagonal)
      : u(left),
        vh(right),
        left_taus_(left_taus),
        right_taus_(right_taus),
        bidiagonal_(bidiagonal) {}

  /// Where the matrix is to be loaded.
  [[nodiscard]] MATSTACK_INLINE Tile<T> input() const { return u.head(u.rows, vh.cols); }
  /// Descending.
  [[nodiscard]] MATSTACK_INLINE VectorView<V> values() const { return bidiagonal_.diagonal; }

  [[nodiscard]] MATSTACK_INLINE const Bidiagonal<V>& bidiagonal() const { return bidiagonal_; }

  /// The first half of decompose_scaled(), after which the scaled matrix is u·bidiagonal()·vh.
  template <AnyTeam Team>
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

  /// Leaves the values scaled, for what is built on them.
  template <AnyTeam Team>
  MATSTACK_HD SvdOutcome<V> decompose_scaled(const Team& team) const {
    const int n = vh.cols;
    const Normalised<V> scaling = reduce(team);
    const Tile<T> left = u.head(vh.rows > 0 ? u.rows : 0, n);
    const Tile<T> right = vh.transposed().head(vh.rows, n);
    const V convergence = bidiagonal_.diagonalise(team, left, right);

    const VectorView<V> s = values();
    V orientation(1);
    if constexpr (!kIsComplex<T>) {
      for (int k = 0; k < n; ++k) {
        orientation = with_sign_of(orientation, s[k]) * reflector_determinant(left_taus_[k]) *
                      reflector_determinant(right_taus_[k]);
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
  /// LAPACK's gebd2.
  template <AnyTeam Team>
  MATSTACK_INLINE void bidiagonalise(const Team& team) const {
    const Tile<T> a = input();
    for_steps(team, a.cols, [&](int k) {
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
    });
    team.sync();
  }

  VectorView<T> left_taus_;
  VectorView<T> right_taus_;
  Bidiagonal<V> bidiagonal_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
