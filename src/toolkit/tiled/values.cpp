// A tiled matrix's values: other ones, their dense form and their sums.
#include "core/dtype.h"
#include "matstack/toolkit.h"
#include "toolkit/engines.h"
#include "toolkit/tiled/tiling.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

/// The part of a dense matrix that lies under a tile.
template <class Dense>
Dense under(const Dense& dense, const TiledMatrix::Tile& tile) {
  const Dense rows = slice(dense, 0, {tile.row, tile.row + tile.values.shape()[0]});
  return slice(rows, 1, {tile.col, tile.col + tile.values.shape()[1]});
}

/// A sum for each row, or with `side` 1 for each column.
Tensor sums(const char* function, const TiledMatrix& a, int side, const Context& context) {
  Request request(function, context);
  request.input("a", a.values());
  const Tiling& tiling = *Tiling::of(a);
  const DType wide = detail::is_complex(a.dtype()) ? DType::complex128 : DType::float64;
  return request.naming_function([&] {
    // Tiles can cancel each other, so their own sums are not rounded to the matrix's type.
    const Tensor values = wide == a.dtype() ? a.values() : cast(a.values(), wide, {context});
    const Tensor parts(wide, tiling.lines[side].shape(), a.device(), context);
    for (const Tiling::Stack& stack : tiling.stacks) {
      copy(sum(Tiling::stack_in(values, stack), {context, 2 - side}),
           Tiling::lines_in(parts, 0, stack, side), context);
    }
    const Tensor totals = zeros({tiling.extents[side]}, {context, wide, a.device()});
    scatter_add(totals, tiling.lines[side], parts, {context});
    return cast(totals, a.dtype(), {context});
  });
}

}  // namespace

TiledMatrix with_values(const TiledMatrix& pattern, const View& values,
                        const TiledOptions& options) {
  Request request("with_values", options.context);
  request.input("pattern", pattern.values());
  const Array given = request.input("values", values, kFloating);
  if (given.shape != pattern.values().shape()) {
    request.reject_shape("values", given, to_string(pattern.values().shape()));
  }
  return Tiling::adopt(Tiling::of(pattern), converted(request, given, given.dtype));
}

TiledMatrix tiled_from_dense(const View& a, const TiledMatrix& pattern,
                             const TiledOptions& options) {
  Request request("tiled_from_dense", options.context);
  const Dims shape{pattern.rows(), pattern.cols()};
  request.require_fit("a", request.input("a", a, kFloating), shape);
  request.input("pattern", pattern.values());
  const View whole = broadcast_to(a, shape);
  const Tensor values = request.make(a.dtype(), pattern.values().shape());
  std::int64_t i = 0;
  for (const TiledMatrix::Tile& tile : pattern.tiles()) {
    copy(under(whole, tile), Tiling::of(pattern)->tile_in(values, i++), options.context);
  }
  return Tiling::adopt(Tiling::of(pattern), values);
}

Tensor to_dense(const TiledMatrix& a, const TiledOptions& options) {
  Request request("to_dense", options.context);
  request.input("a", a.values());
  Tensor dense = request.make(a.dtype(), {a.rows(), a.cols()});
  assign(dense, 0, {options.context});
  for (const TiledMatrix::Tile& tile : a.tiles()) {
    copy(tile.values, under(dense, tile), options.context);
  }
  return dense;
}

Tensor row_sums(const TiledMatrix& a, const TiledOptions& options) {
  return sums("row_sums", a, 0, options.context);
}

Tensor column_sums(const TiledMatrix& a, const TiledOptions& options) {
  return sums("column_sums", a, 1, options.context);
}

}  // namespace matstack
