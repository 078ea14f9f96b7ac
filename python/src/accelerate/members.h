// Element access to the members of a stack in the CPU's memory.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/array.h"
#include "core/dtype.h"

namespace matstack::python::accelerate {

/// A member is a matrix, a vector seen as a row, or a number. A lazy conjugation is ignored.
template <class Real>
class Members {
 public:
  Members(const detail::Array& stack, int batch_rank)
      : data_(static_cast<Real*>(stack.data)), parts_(detail::parts_of(stack.dtype)) {
    if (stack.rank() > batch_rank) {
      cols_ = stack.shape[-1];
      col_stride_ = stack.strides[-1];
    }
    if (stack.rank() > batch_rank + 1) {
      rows_ = stack.shape[-2];
      row_stride_ = stack.strides[-2];
    }
    const auto steps_by = [](std::int64_t extent, std::int64_t stride, std::int64_t wanted) {
      return extent == 1 || stride == wanted;
    };
    is_dense_ =
        (steps_by(cols_, col_stride_, parts_) && steps_by(rows_, row_stride_, cols_ * parts_)) ||
        (steps_by(rows_, row_stride_, parts_) && steps_by(cols_, col_stride_, rows_ * parts_));
    list_offsets(stack, batch_rank);
  }

  [[nodiscard]] std::int64_t count() const { return std::ssize(offsets_); }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  [[nodiscard]] int parts() const { return parts_; }

  /// The real part, which any imaginary part follows.
  [[nodiscard]] Real* at(std::int64_t member, std::int64_t row, std::int64_t col) const {
    return data_ + offsets_[member] + row * row_stride_ + col * col_stride_;
  }

  /// The sum of the parts' magnitudes, which cannot overflow as a square would.
  [[nodiscard]] Real size_at(std::int64_t member, std::int64_t row, std::int64_t col) const {
    const Real* const element = at(member, row, col);
    return parts_ == 1 ? std::abs(element[0]) : std::abs(element[0]) + std::abs(element[1]);
  }

  [[nodiscard]] Real squared_at(std::int64_t member, std::int64_t row, std::int64_t col) const {
    const Real* const element = at(member, row, col);
    return element[0] * element[0] + (parts_ == 1 ? 0 : element[1] * element[1]);
  }

  /// The square of the Frobenius norm.
  [[nodiscard]] Real squared_norm(std::int64_t member) const {
    if (is_dense_) return sum_of_squares(at(member, 0, 0), rows_ * cols_ * parts_);
    Real sum = 0;
    for (std::int64_t row = 0; row < rows_; ++row) {
      for (std::int64_t col = 0; col < cols_; ++col) sum += squared_at(member, row, col);
    }
    return sum;
  }

 private:
  static Real sum_of_squares(const Real* values, std::int64_t length) {
    // Sums side by side let the compiler use vectors.
    constexpr int kLanes = 32 / sizeof(Real);
    std::array<Real, kLanes> sums{};
    std::int64_t i = 0;
    for (; i + kLanes <= length; i += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += values[i + lane] * values[i + lane];
    }
    Real sum = 0;
    for (; i < length; ++i) sum += values[i] * values[i];
    for (const Real part : sums) sum += part;
    return sum;
  }

  void list_offsets(const detail::Array& stack, int batch_rank) {
    offsets_.assign(1, 0);
    for (int axis = batch_rank - 1; axis >= 0; --axis) {
      const std::int64_t inner = count(), stride = stack.strides[axis];
      const std::int64_t extent = stack.shape[axis];
      offsets_.resize(inner * extent);
      for (std::int64_t i = 1; i < extent; ++i) {
        for (std::int64_t j = 0; j < inner; ++j) offsets_[i * inner + j] = offsets_[j] + i * stride;
      }
    }
  }

  Real* data_;
  int parts_;
  std::int64_t rows_ = 1, cols_ = 1, row_stride_ = 0, col_stride_ = 0;
  bool is_dense_ = false;
  std::vector<std::int64_t> offsets_;
};

}  // namespace matstack::python::accelerate
