#include "toolkit/tiled/tiling.h"

#include "matstack/toolkit/shaping.h"

namespace matstack::detail::toolkit {
namespace {

Tensor part_of(const Tensor& values, std::int64_t offset, const Dims& shape) {
  return reshape(slice(values, 0, {offset, offset + element_count(shape)}), shape);
}

}  // namespace

Tensor Tiling::tile_in(const Tensor& values, std::int64_t tile) const {
  return part_of(values, layout.offset_of(tile), layout.shape_of(tile));
}

Tensor Tiling::stack_in(const Tensor& values, const Stack& stack) {
  return part_of(values, stack.offset, stack.shape);
}

Tensor Tiling::lines_in(const Tensor& array, int axis, const Stack& stack, int side) {
  const std::int64_t tiles = stack.shape[0];
  const std::int64_t each = stack.shape[1 + side];
  Dims shape;
  for (int i = 0; i < array.rank(); ++i) {
    if (i == axis) shape.push_back(tiles);
    shape.push_back(i == axis ? each : array.shape()[i]);
  }
  const std::int64_t first = stack.first_line[side];
  return reshape(slice(array, axis, {first, first + tiles * each}), shape);
}

}  // namespace matstack::detail::toolkit
