// A triangle that a block reads where it lies in device memory.
#pragma once

#include "cuda/block_team.cuh"
#include "kernels/arena.h"

namespace matstack::detail::cuda {

/// What stands on a triangle's diagonal.
enum class Pivots { stored, real_parts, ones };

/// The lower triangle of an own_matrix().
template <class T>
struct StoredTriangle {
  using V = RealOf<T>;

  [[nodiscard]] __device__ int order() const { return extent(matrix.rows); }
  [[nodiscard]] __device__ T stored(int i, int j) const {
    return read_element<T>(matrix, element_offset(matrix, i, j));
  }
  [[nodiscard]] __device__ T pivot(int k) const {
    if (pivots == Pivots::ones) return constant<T>(1);
    return pivots == Pivots::stored ? stored(k, k) : T(real(stored(k, k)));
  }

  /// Folds `measure` of every entry with `combine`. It is slow, and for rare matrices.
  template <class Measure, class Combine>
  __device__ __forceinline__ V fold(const BlockTeam& team, V total, Measure measure,
                                    Combine combine) const {
    Walk(order(), order(), matrix.row_stride, matrix.col_stride).share<1>(team, [&](int i, int j) {
      if (j <= i) total = combine(total, measure(i == j ? pivot(i) : stored(i, j)));
    });
    return team.reduce(total, combine);
  }

  Operand matrix;
  Pivots pivots;
};

/// The team's matrix of an operand.
template <class T>
__device__ Operand own_matrix(const BlockTeam& team, Operand operand) {
  operand.data = static_cast<RealOf<T>*>(operand.data) + team.origin_of(operand);
  return operand;
}

/// Both axes backwards, which turns an upper triangle into a lower one.
template <class T>
__device__ Operand reversed(Operand matrix) {
  matrix.data = static_cast<RealOf<T>*>(matrix.data) +
                element_offset(matrix, matrix.rows - 1, matrix.cols - 1);
  matrix.row_stride = -matrix.row_stride;
  matrix.col_stride = -matrix.col_stride;
  return matrix;
}

}  // namespace matstack::detail::cuda
