// The library's own description of an array, which is wider than a public View.
#pragma once

#include <cstdint>
#include <optional>

#include "matstack/types.h"
#include "matstack/view.h"

namespace matstack::detail {

/// Strides count real scalars, and an imaginary part lies `imag_offset` scalars after its real
/// part: 1 in a complex array, the last stride of an interleaved one, the distance between a pair.
/// A default Array stands for an absent argument.
struct Array {
  void* data = nullptr;
  DType dtype = DType::float32;
  Device device = Device::cpu();
  Dims shape;
  Dims strides;
  std::int64_t imag_offset = 0;
  bool conjugate = false;
  /// See StatusWatch.
  int* error_flag = nullptr;

  static Array of(const View& view);
  static Array contiguous(void* data, DType dtype, const Dims& shape, Device device);

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool is_contiguous() const;
  [[nodiscard]] Array narrowed(int axis, std::int64_t first, std::int64_t count) const;

  // The rest treat the last two axes as a matrix.
  [[nodiscard]] std::int64_t rows() const { return shape[-2]; }
  [[nodiscard]] std::int64_t cols() const { return shape[-1]; }
  [[nodiscard]] Dims batch_shape() const;
  [[nodiscard]] Array transposed() const;
  [[nodiscard]] Array conjugated() const;
  [[nodiscard]] Array adjoint() const { return transposed().conjugated(); }
  [[nodiscard]] Array columns(std::int64_t first, std::int64_t count) const {
    return narrowed(-1, first, count);
  }
  /// With a new axis before the last `axes_after` ones.
  [[nodiscard]] Array with_axis(int axes_after, std::int64_t extent = 1,
                                std::int64_t stride = 0) const;
  /// With each batch axis of stride 0 cut to one matrix.
  [[nodiscard]] Array distinct_matrices() const;
};

/// Throws ArgumentError for a negative extent, and OutOfMemoryError if the count overflows.
std::int64_t element_count(const Dims& shape);
Dims contiguous_strides(const Dims& shape);
Dims concatenate(const Dims& first, const Dims& second);
/// Nothing if the shapes do not broadcast.
std::optional<Dims> broadcast(const Dims& first, const Dims& second);

/// Conservative: true if the address ranges meet.
bool may_overlap(const Array& first, const Array& second);
/// Conservative: false only if every element has memory of its own.
bool may_overlap_itself(const Array& array);

}  // namespace matstack::detail
