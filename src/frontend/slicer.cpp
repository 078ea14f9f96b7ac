#include "frontend/slicer.h"

#include <algorithm>

#include "core/dtype.h"

namespace matstack::detail {

Operand Slicer::operator()(const Array& array, BlockAxis blocks) {
  if (array.rank() == 0) return {};
  if (slice_ < 0) {
    record(array, blocks);
    return {};
  }
  const Steps& steps = steps_[next_array_++];
  std::int64_t offset = 0;
  std::int64_t rest = slice_;
  for (int axis = grid_.rank; axis < axis_count_; ++axis) {
    offset += rest % axes_[axis].extent * steps[axes_[axis].source];
    rest /= axes_[axis].extent;
  }
  const auto bytes = static_cast<std::int64_t>(scalar_size(array.dtype));
  // The stride of an axis of one element means nothing, so give it the value that looks contiguous.
  const std::int64_t col_stride = array.cols() == 1 ? parts_of(array.dtype) : array.strides[-1];
  Operand operand{
      .data = array.data == nullptr ? nullptr : static_cast<char*>(array.data) + offset * bytes,
      .rows = array.rows(),
      .cols = array.cols(),
      .row_stride = array.rows() == 1 ? array.cols() * col_stride : array.strides[-2],
      .col_stride = col_stride,
      .imag_offset = array.imag_offset,
      .conjugate = array.conjugate,
      .error_flag = array.error_flag};
  for (int axis = 0; axis < grid_.rank; ++axis) {
    operand.batch_strides[grid_.rank - 1 - axis] = steps[axes_[axis].source];
  }
  return operand;
}

bool Slicer::next_slice() {
  if (slice_ < 0) {
    merge_axes();
    choose_grid();
  }
  next_array_ = 0;
  return ++slice_ < slice_count_ && grid_.count > 0;
}

Slicer::Steps::Steps(const Array& array, BlockAxis blocks) : count_(array.rank() - 1) {
  steps_[0] = blocks.extent == 1 ? 0 : blocks.stride;
  for (int axis = 1; axis < count_; ++axis) {
    steps_[axis] = array.shape[-2 - axis] == 1 ? 0 : array.strides[-2 - axis];
  }
}

void Slicer::record(const Array& array, BlockAxis blocks) {
  if (steps_.empty()) dtype_ = array.dtype;
  steps_.emplace_back(array, blocks);
  for (int axis = 0; axis < array.rank() - 1; ++axis) {
    if (axis == axis_count_) axes_[axis_count_++] = {.extent = 1, .source = axis};
    const std::int64_t extent = axis == 0 ? blocks.extent : array.shape[-2 - axis];
    if (extent != 1) axes_[axis].extent = extent;
  }
}

void Slicer::merge_axes() {
  const auto continues = [&](const Axis& inner, const Axis& outer) {
    return std::ranges::all_of(steps_, [&](const Steps& steps) {
      return steps[inner.source] * inner.extent == steps[outer.source];
    });
  };
  int kept = 0;
  for (int axis = 0; axis < axis_count_; ++axis) {
    if (axes_[axis].extent == 1) continue;
    if (kept > 0 && continues(axes_[kept - 1], axes_[axis])) {
      axes_[kept - 1].extent *= axes_[axis].extent;
    } else {
      axes_[kept++] = axes_[axis];
    }
  }
  if (kept == 0) axes_[kept++] = {.extent = 1, .source = 0};
  axis_count_ = kept;
}

void Slicer::choose_grid() {
  // The shortest axes leave the grid, which makes for the fewest launches.
  for (grid_.rank = axis_count_; grid_.rank > kGridAxes; --grid_.rank) {
    Axis* const end = axes_.data() + grid_.rank;
    Axis* const shortest = std::ranges::min_element(axes_.data(), end, {}, &Axis::extent);
    slice_count_ *= shortest->extent;
    std::rotate(shortest, shortest + 1, end);
  }
  for (int axis = 0; axis < grid_.rank; ++axis) {
    grid_.extents[grid_.rank - 1 - axis] = axes_[axis].extent;
    grid_.count *= axes_[axis].extent;
  }
}

}  // namespace matstack::detail
