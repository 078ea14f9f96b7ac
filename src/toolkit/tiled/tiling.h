// Where a tiled matrix's tiles lie. Its values are a ragged batch, with a stack for each shape.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "frontend/ragged_layout.h"
#include "matstack/toolkit/tiled.h"

namespace matstack::detail::toolkit {

/// A row's number and then a column's.
using Pair = std::array<std::int64_t, 2>;

struct Tiling {
  /// The tiles of one shape, which has elements.
  struct Stack {
    Dims shape;
    /// In the values.
    std::int64_t offset;
    /// In each of `lines`.
    Pair first_line;
  };

  static const std::shared_ptr<const Tiling>& of(const TiledMatrix& a) { return a.tiling_; }
  static TiledMatrix adopt(std::shared_ptr<const Tiling> tiling, Tensor values) {
    return {std::move(tiling), std::move(values)};
  }

  /// These are parts of a vector that is laid out as the values are.
  [[nodiscard]] Tensor tile_in(const Tensor& values, std::int64_t tile) const;
  static Tensor stack_in(const Tensor& values, const Stack& stack);
  /// A stack's part of an array that has an entry along `axis` for each of `lines[side]`. That axis
  /// becomes two: the tiles, and their lines.
  static Tensor lines_in(const Tensor& array, int axis, const Stack& stack, int side);

  Pair extents;
  std::vector<Pair> corners;
  RaggedLayout layout;
  std::vector<Stack> stacks;
  /// The matrix's rows, and its columns, that each tile covers, stack by stack.
  std::array<Tensor, 2> lines;
};

}  // namespace matstack::detail::toolkit
