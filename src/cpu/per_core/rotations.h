// Accumulates the Givens rotations of a group of QR iterations, as LAPACK's lasr does, into the
// vectors of each tridiagonal or bidiagonal matrix.
//
// The iteration is a serial recurrence, so it runs with one matrix in each lane. But the lanes'
// vectors would not fit the cache together, so several sweeps are saved, and then applied to one
// matrix at a time. They are real whatever the input: the reflectors are applied afterwards.
//
// These are Gentleman's fast rotations (1973). Each vector keeps its cosines in a scale of its own,
// so a rotation takes two multiplications and not four. A small cosine rounds no worse for that,
// and only uses up the scale's range.
#pragma once

#include "cpu/per_core/transfer.h"
#include "kernels/arena.h"
#include "matstack/detail/rotation.h"
#include "matstack/detail/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// A padded matrix for each matrix of a group.
template <class T>
class PaddedMatrices {
 public:
  PaddedMatrices(int count, int rows, int cols, Arena& arena)
      : all_(PaddedMatrix<T>::allocate(arena, count * rows, cols)), rows_(rows) {}

  MATSTACK_INLINE PaddedMatrix<T> operator[](int lane) const {
    return all_.row_range(lane * rows_, rows_);
  }

 private:
  PaddedMatrix<T> all_;
  int rows_;
};

/// Zeroes the lanes from `count` on, so that they have converged from the start.
template <class V>
MATSTACK_INLINE void clear_spare_lanes(VectorView<V> values, int count) {
  const auto used = V::lane_numbers() < index_lane<V>(count);
  for (int i = 0; i < values.size; ++i) values[i] = select(used, values[i], V(0));
}

/// The permutation that sorts each lane's values.
template <class S>
class SortOrder {
 public:
  using V = Pack<S>;

  SortOrder(int n, Arena& arena)
      : places_(arena.vector<V>(n)), sorted_(PaddedMatrix<S>::allocate(arena, 1, n)) {}

  /// Equal values keep their order.
  void find(VectorView<V> values, Order order) const;
  /// Puts one lane's values in the row sorted().
  void sort(VectorView<V> values, int lane) const;
  [[nodiscard]] PaddedMatrix<S> sorted() const { return sorted_; }
  [[nodiscard]] int place(int i, int lane) const { return static_cast<int>(places_[i][lane]); }

 private:
  VectorView<V> places_;
  PaddedMatrix<S> sorted_;
};

template <class S>
class RotationAccumulator {
 public:
  using V = Pack<S>;

  /// An `n` of 0 keeps no vectors.
  RotationAccumulator(int group, int n, Arena& arena)
      : rows_(group, n, n, arena),
        sorted_(PaddedMatrix<S>::allocate(arena, n, n)),
        saved_(PaddedMatrix<S>::allocate(arena, kLanes<S>, 2 * kSavedPerRow * n)),
        scales_(arena.vector<V>(n)),
        next_scales_(arena.vector<V>(n)),
        shears_(arena.vector<V>(2 * n)) {}

  /// Sets the vectors of the first `count` matrices to the identity.
  void start(int count);
  void rotate(VectorView<Rotation<V>> rotations, Sweep sweep);
  /// Applies the sweeps that are still saved, and the scales.
  void finish();

  void negate(int lane, int vector) const;

  /// Sets the top left of `to` to a matrix's vectors, as columns in their sorted order. The rest
  /// of it becomes that of the identity.
  template <class T>
  void write(PaddedMatrix<T> to, const SortOrder<S>& sort_order, int lane) const {
    set_identity(to);
    const PaddedMatrix<S> sorted = sort(sort_order, lane);
    transpose_scalars(to.data, to.pitch, sorted.data, sorted.pitch, sorted.rows, sorted.cols);
  }

 private:
  static constexpr int kSavedPerRow = 16;
  static constexpr int kMostSweeps = 64;

  void flush();
  void apply_saved(int lane);
  void apply_scales(int lane) const;
  /// For a sweep that would take one of the matrix's scales out of range. They all return to 1.
  void rotate_plainly(int lane, VectorView<Rotation<V>> rotations, Sweep sweep);
  [[nodiscard]] PaddedMatrix<S> sort(const SortOrder<S>& sort_order, int lane) const;

  /// Each vector is a row.
  PaddedMatrices<S> rows_;
  PaddedMatrix<S> sorted_;
  /// A row for each lane, with the two multipliers of each fast rotation.
  PaddedMatrix<S> saved_;
  VectorView<V> scales_;
  /// The scales after the sweep in hand, and its multipliers.
  VectorView<V> next_scales_;
  VectorView<V> shears_;
  Sweep sweeps_[kMostSweeps] = {};
  int sweep_count_ = 0;
  /// How many of the saved sweeps each matrix has had already.
  int applied_[kLanes<S>] = {};
  /// Those that came before the saved ones.
  int earlier_sweeps_ = 0;
  int scalars_saved_ = 0;
  int count_ = 0;
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
