#include "ops/pieces.h"

#include "core/dtype.h"
#include "core/scratch.h"
#include "kernels/problems.h"

namespace matstack::detail::ops {
namespace {

/// Large matrices need large pieces to keep a device busy.
constexpr std::int64_t kSmallScratchBytes = 512 << 10;
constexpr std::int64_t kLargeScratchBytes = 96 << 20;

}  // namespace

Piece::Piece(const Dims& shape) : first_(shape), shape_(shape) {
  for (int axis = 0; axis < shape.size(); ++axis) first_[axis] = 0;
}

Piece Piece::narrowed(int axis, std::int64_t first, std::int64_t count) const {
  Piece piece = *this;
  piece.first_[axis] += first;
  piece.shape_[axis] = count;
  return piece;
}

Array Piece::matrices(const Array& array) const {
  Array part = array;
  for (int axis = -array.rank(); axis < -2; ++axis) {
    if (array.shape[axis] > 1) part = part.narrowed(axis, first_[axis], shape_[axis]);
  }
  return part;
}

void fill_in_pieces(const Execution& execution, const Array& output, int spare_count, Split split,
                    FunctionRef<void(const Piece&, Spares)> fill) {
  const bool small = split == Split::columns || is_small(output.rows(), output.cols());
  const std::int64_t most_elements = (small ? kSmallScratchBytes : kLargeScratchBytes) /
                                     static_cast<std::int64_t>(size_of(output.dtype));
  const int last_axis = split == Split::columns ? -1 : -3;

  const auto cover = [&](const auto& cover_more, Piece rest, int axis) -> void {
    while (element_count(rest.shape()) * spare_count > most_elements && axis <= last_axis) {
      const std::int64_t extent = rest.shape()[axis];
      const std::int64_t count = extent / (spare_count + 1);
      if (axis == -2 || extent == 1) {
        ++axis;
      } else if (count == 0) {
        cover_more(cover_more, rest.narrowed(axis, 0, 1), axis + 1);
        rest = rest.narrowed(axis, 1, extent - 1);
      } else {
        fill(rest.narrowed(axis, 0, count),
             [&](int i) { return rest.narrowed(axis, (i + 1) * count, count).columns(output); });
        rest = rest.narrowed(axis, count, extent - count);
      }
    }
    const std::int64_t elements = element_count(rest.shape());
    const Scratch scratch(output.dtype, {spare_count, elements}, execution);
    fill(rest, [&](int i) {
      return Array::contiguous(scratch.array().narrowed(0, i, 1).data, output.dtype, rest.shape(),
                               execution.device);
    });
  };
  cover(cover, Piece(output.shape), -output.rank());
}

}  // namespace matstack::detail::ops
