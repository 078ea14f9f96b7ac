// A stack of matrices as the back ends see it: plain data, checked and broadcast already.
#pragma once

#include <cstdint>

#include "matstack/detail/portable.h"

namespace matstack::detail {

/// Batch axes that one launch covers, after adjacent ones are merged.
inline constexpr int kGridAxes = 4;

/// The matrices of one launch, numbered in row-major order.
struct Grid {
  std::int64_t count = 1;
  int rank = 1;
  std::int64_t extents[kGridAxes] = {1};

  [[nodiscard]] MATSTACK_INLINE int last_axis() const { return rank - 1; }
};

/// Strides count *real* scalars (or int32s), and an imaginary part lies `imag_offset` scalars after
/// its real part. So complex arrays, interleaved reals and planar pairs are all read in place.
/// Data is aligned to one scalar, and no further. A vector is a column, and a scalar is 1×1.
struct Operand {
  void* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 0;
  std::int64_t imag_offset = 0;
  /// Only offset() and step() read these.
  std::int64_t batch_strides[kGridAxes] = {};
  /// Conjugate each element on the way in, or on the way out.
  bool conjugate = false;
  /// Of statuses on a GPU, and may be null. write_element() sets it to 1 along with any failure.
  int* error_flag = nullptr;

  /// False for an output that nobody wants, or an optional input that was not given.
  [[nodiscard]] MATSTACK_INLINE bool present() const { return data != nullptr; }

  [[nodiscard]] MATSTACK_INLINE Operand transposed() const {
    Operand result = *this;
    result.rows = cols;
    result.cols = rows;
    result.row_stride = col_stride;
    result.col_stride = row_stride;
    return result;
  }

  [[nodiscard]] MATSTACK_INLINE Operand adjoint() const {
    Operand result = transposed();
    result.conjugate = !conjugate;
    return result;
  }

  /// Scalars from a matrix to the next one along an axis of the grid.
  [[nodiscard]] MATSTACK_INLINE std::int64_t step(int axis) const { return batch_strides[axis]; }

  /// Scalars from `data` to the first element of a matrix.
  [[nodiscard]] MATSTACK_INLINE std::int64_t offset(const Grid& grid, std::int64_t matrix) const {
    std::int64_t total = 0;
    if (grid.rank > 1) {
      for (int axis = kGridAxes - 1; axis > 0; --axis) {
        if (axis < grid.rank) {
          const std::int64_t outer = matrix / grid.extents[axis];
          total += (matrix - outer * grid.extents[axis]) * batch_strides[axis];
          matrix = outer;
        }
      }
    }
    return total + matrix * batch_strides[0];
  }
};

}  // namespace matstack::detail
