// Bounds the memory of an operation that keeps a few numbers for each matrix between its steps.
#pragma once

#include <algorithm>

#include "core/dtype.h"
#include "core/scratch.h"
#include "ops/pieces.h"

namespace matstack::detail::ops {

/// Covers `output` with calls of `fill(piece, values)`, where `values` is scratch with a column of
/// `count` reals for each of the piece's matrices.
template <class Fill>
void fill_with_values(const Execution& execution, const Array& output, std::int64_t count,
                      const Fill& fill) {
  constexpr std::int64_t kMostBytes = 32 << 20;
  const DType dtype = real_dtype(output.dtype);
  const std::int64_t most_matrices =
      std::max<std::int64_t>(1, kMostBytes / (count * static_cast<std::int64_t>(size_of(dtype))));
  const auto cover = [&](const auto& cover_more, const Piece& piece, int axis) -> void {
    const Array part = piece.matrices(output);
    const std::int64_t matrices = element_count(part.batch_shape());
    if (matrices <= most_matrices)
      return fill(piece, Scratch(dtype, part, count, 1, execution).array());
    const std::int64_t extent = piece.shape()[axis];
    const std::int64_t step = std::max<std::int64_t>(1, most_matrices / (matrices / extent));
    for (std::int64_t first = 0; first < extent; first += step)
      cover_more(cover_more, piece.narrowed(axis, first, std::min(step, extent - first)), axis + 1);
  };
  cover(cover, Piece(output.shape), -output.rank());
}

}  // namespace matstack::detail::ops
