// The SVD by the steps of LAPACK's gesvd: gebd2, bdsqr, and then unmbr where gesvd has ungbr.
// Unlike LAPACK, the QR iteration runs on a group of matrices at once, with one in each lane.
#pragma once

#include "cpu/per_core/bidiagonaliser.h"
#include "cpu/per_core/rotations.h"
#include "kernels/arena.h"
#include "kernels/diagonals.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Decomposes a group of square or tall matrices.
template <class T>
class SvdGroup {
 public:
  using S = RealOf<T>;
  using V = Pack<S>;

  /// `u_cols` is 0 for the values alone.
  SvdGroup(int rows, int cols, int u_cols, int group, Arena& arena)
      : n_(cols),
        with_vectors_(u_cols > 0),
        a_(with_vectors_ ? group : 1, rows, cols, arena),
        left_vectors_(with_vectors_ ? group : 1, cols, rows, arena),
        taus_(arena.vector<T>(group * 2 * cols)),
        u_(PaddedMatrix<T>::allocate(arena, rows, u_cols)),
        v_(PaddedMatrix<T>::allocate(arena, with_vectors_ ? cols : 0, cols)),
        bidiagonaliser_(cols, arena),
        bidiagonal_(lay_out_diagonals<Bidiagonal<V>>(cols, arena)),
        signs_(arena.vector<V>(cols)),
        left_(group, v_.rows, arena),
        right_(group, v_.rows, arena),
        sort_order_(cols, arena),
        block_(rows, u_cols, arena) {}

  /// Where a matrix is to be put before reduce().
  [[nodiscard]] PaddedMatrix<T> input(int lane) const { return a_[with_vectors_ ? lane : 0]; }
  void reduce(int lane);
  void iterate(int count);
  /// Sorts one lane's values and forms its vectors, in place of the last lane's. Call it only once
  /// for a lane, since it applies the values' signs in place.
  void finish(int lane) const;

  /// A descending row, still multiplied by 2^exponent.
  [[nodiscard]] PaddedMatrix<S> values() const { return sort_order_.sorted(); }
  [[nodiscard]] PaddedMatrix<T> u() const { return u_; }
  [[nodiscard]] PaddedMatrix<T> vh_transposed() const { return v_; }

  [[nodiscard]] int status(int lane) const {
    return static_cast<int>(first_failure(scalings_[lane].status, convergence_[lane]));
  }
  [[nodiscard]] S exponent(int lane) const { return scalings_[lane].exponent; }
  /// det(u·vh), for a real square matrix.
  [[nodiscard]] S orientation(int lane) const;

 private:
  [[nodiscard]] T* left_taus(int lane) const { return &taus_[2 * lane * n_]; }
  [[nodiscard]] T* right_taus(int lane) const { return left_taus(lane) + n_; }

  int n_;
  bool with_vectors_;
  /// The inputs, whose rows become the right reflectors.
  PaddedMatrices<T> a_;
  PaddedMatrices<T> left_vectors_;
  VectorView<T> taus_;
  PaddedMatrix<T> u_;
  PaddedMatrix<T> v_;
  Bidiagonaliser<T> bidiagonaliser_;
  Bidiagonal<V> bidiagonal_;
  /// The signs that the iteration left on the diagonal.
  VectorView<V> signs_;
  RotationAccumulator<S> left_;
  RotationAccumulator<S> right_;
  SortOrder<S> sort_order_;
  BlockReflector<T> block_;
  Normalised<S> scalings_[kLanes<T>] = {};
  V convergence_{};
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
