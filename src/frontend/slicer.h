// Reduces any broadcast batch to launches of at most kGridAxes axes.
#pragma once

#include <array>
#include <cstdint>

#include "core/array.h"
#include "core/inline_vector.h"
#include "kernels/operand.h"

namespace matstack::detail {

struct BlockAxis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
};

/// First it is shown every array. Then each next_slice() starts a launch, during which it is shown
/// the same arrays in the same order, and answers with their operands. Adjacent axes merge where
/// every array allows it, so there is nearly always one slice.
class Slicer {
 public:
  /// `blocks` is one more batch axis, inside the array's own, which may be as many as Dims holds.
  Operand operator()(const Array& array, BlockAxis blocks = {});
  /// False when the batch is done.
  bool next_slice();

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Grid& grid() const { return grid_; }

 private:
  static constexpr int kMostAxes = 32;

  /// One array's step along each batch axis, innermost first. It is 0 where the array broadcasts.
  class Steps {
   public:
    Steps(const Array& array, BlockAxis blocks);
    std::int64_t operator[](int axis) const { return axis < count_ ? steps_[axis] : 0; }

   private:
    int count_;
    std::array<std::int64_t, kMostAxes> steps_;
  };

  struct Axis {
    std::int64_t extent;
    /// Where Steps has this axis. For merged axes, that is the innermost of them.
    int source;
  };

  void record(const Array& array, BlockAxis blocks);
  void merge_axes();
  void choose_grid();

  /// Innermost first. Once planned, the grid's axes are followed by those that slices step along.
  std::array<Axis, kMostAxes> axes_;
  int axis_count_ = 0;
  InlineVector<Steps, 8> steps_;
  std::size_t next_array_ = 0;
  std::int64_t slice_ = -1;
  std::int64_t slice_count_ = 1;
  DType dtype_ = DType::float32;
  Grid grid_;
};

}  // namespace matstack::detail
