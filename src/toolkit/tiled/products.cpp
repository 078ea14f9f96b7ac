// A product with a dense operand gathers the lines that each tile meets, multiplies each shape's
// tiles as one stack, and adds the parts up. A sparse operand's rows are a matrix for each tile.
#include <string>
#include <utility>
#include <vector>

#include "matstack/toolkit.h"
#include "toolkit/request.h"
#include "toolkit/sparse/parts.h"
#include "toolkit/tiled/tiling.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

/// The tiled operand as a left factor. One on the right is that of the transposed product.
struct LeftFactor {
  LeftFactor(const TiledMatrix& a, const TiledMatmulOptions& options, bool was_right)
      : matrix(a),
        tiling(*Tiling::of(a)),
        outer(options.transpose != was_right ? 1 : 0),
        inner(1 - outer),
        conjugates(options.conjugate) {}

  [[nodiscard]] View oriented(const View& tiles) const {
    const View turned = outer == 1 ? tiles.transposed() : tiles;
    return conjugates ? turned.conjugated() : turned;
  }

  const TiledMatrix& matrix;
  const Tiling& tiling;
  /// The side of the matrix that the product keeps, and the one that it sums over.
  int outer;
  int inner;
  bool conjugates;
};

/// Cuts runs of rows out of a sparse matrix, sharing its entries.
class SparseRows {
 public:
  SparseRows(const SparseMatrix& a, const Context& context)
      : a_(a), offsets_(a.row_offsets(), Device::cpu(), context), context_(context) {}

  SparseMatrix operator()(std::int64_t first, std::int64_t count) const {
    const std::int64_t begin = offsets_.data<std::int64_t>()[first];
    const Range entries{begin, offsets_.data<std::int64_t>()[first + count]};
    return SparseAccess::adopt(
        subtract(slice(a_.row_offsets(), 0, {first, first + count + 1}), begin, {context_}),
        slice(a_.column_indices(), 0, entries), slice(a_.values(), 0, entries), a_.cols());
  }

 private:
  const SparseMatrix& a_;
  Tensor offsets_;
  Context context_;
};

Array dense_operand(Request& request, const char* name, const View& view,
                    const TiledMatrix& tiled) {
  request.run_on(tiled.device());
  if (view.device() != tiled.device()) {
    request.reject(name + (" is on " + to_string(view.device())) + ", expected " +
                   to_string(tiled.device()) + " like the tiled matrix");
  }
  const Array array = request.input(name, view);
  if (array.dtype != tiled.dtype()) {
    request.reject_dtype(name, array, to_string(tiled.dtype()) + " like the tiled matrix");
  }
  return array;
}

/// Checks the values, and gives an array of the matrix's shape for complaints.
Array sparse_operand(Request& request, const char* name, const SparseMatrix& sparse,
                     const TiledMatrix& tiled) {
  Array described = dense_operand(request, name, sparse.values(), tiled);
  described.shape = {sparse.rows(), sparse.cols()};
  return described;
}

/// Checks the other operand's shape, and makes a product of zeros.
Tensor start_product(const Request& request, const LeftFactor& tiled, const Array& other,
                     bool other_is_left) {
  const int axis = other_is_left || other.rank() == 1 ? -1 : -2;
  const std::int64_t depth = tiled.tiling.extents[tiled.inner];
  if (other.rank() == 0 || other.shape[axis] != depth) {
    request.reject_shape(other_is_left ? "a" : "b", other,
                         std::to_string(depth) + (other_is_left ? " columns" : " rows"));
  }
  Dims shape = other.shape;
  shape[axis] = tiled.tiling.extents[tiled.outer];
  Tensor product = request.make(other.dtype, shape);
  assign(product, 0, {request.execution().context});
  return product;
}

void add_product(const LeftFactor& a, const View& b, const Tensor& product,
                 const Context& context) {
  if (product.size() == 0 || a.tiling.stacks.empty()) return;
  const int axis = b.rank() - 2;
  const Tensor met = gather(b, a.tiling.lines[a.inner], {context, axis});
  Dims shape = met.shape();
  shape[axis] = a.tiling.lines[a.outer].size();
  const Tensor parts(met.dtype(), shape, met.device(), context);
  for (const Tiling::Stack& stack : a.tiling.stacks) {
    matmul_into(a.oriented(Tiling::stack_in(a.matrix.values(), stack)),
                Tiling::lines_in(met, axis, stack, a.inner),
                Tiling::lines_in(parts, axis, stack, a.outer), {context});
  }
  scatter_add(product, a.tiling.lines[a.outer], parts, {context, axis});
}

void add_product(const LeftFactor& a, const SparseMatrix& b, const Tensor& product,
                 const Context& context) {
  const SparseRows rows_of_b(b, context);
  for (const auto& [row, col, values] : a.matrix.tiles()) {
    const View tile = a.oriented(values);
    const Pair corner{row, col};
    const SparseMatrix met = rows_of_b(corner[a.inner], tile.shape()[1]);
    if (tile.size() == 0 || met.nonzeros() == 0) continue;
    const Tensor part = slice(product, 0, {corner[a.outer], corner[a.outer] + tile.shape()[0]});
    add_into(part, matmul(tile, met, {context}), part, {context});
  }
}

Tensor dense_product(const TiledMatrix& tiled, const View& dense, bool dense_is_left,
                     const TiledMatmulOptions& options) {
  Request request("matmul", options.context);
  const LeftFactor factor(tiled, options, dense_is_left);
  const Array other = dense_operand(request, dense_is_left ? "a" : "b", dense, tiled);
  Tensor product = start_product(request, factor, other, dense_is_left);
  const auto as_columns = [&](const auto& array) {
    if (array.rank() == 1) return reshape(array, {array.size(), 1});
    return dense_is_left ? transpose(array) : array;
  };
  request.naming_function(
      [&] { add_product(factor, as_columns(dense), as_columns(product), options.context); });
  return product;
}

void check_factors(Request& request, const TiledMatrix& target, const Array& a, const Array& b) {
  if (a.rank() != 2 || a.rows() != target.rows()) {
    request.reject_shape("a", a, "a matrix of " + std::to_string(target.rows()) + " rows");
  }
  if (const Dims wanted{a.cols(), target.cols()}; b.shape != wanted) {
    request.reject_shape("b", b, to_string(wanted));
  }
}

}  // namespace

Tensor matmul(const TiledMatrix& a, const View& b, const TiledMatmulOptions& options) {
  return dense_product(a, b, /*dense_is_left=*/false, options);
}

Tensor matmul(const View& a, const TiledMatrix& b, const TiledMatmulOptions& options) {
  return dense_product(b, a, /*dense_is_left=*/true, options);
}

Tensor matmul(const TiledMatrix& a, const SparseMatrix& b, const TiledMatmulOptions& options) {
  Request request("matmul", options.context);
  const LeftFactor factor(a, options, /*was_right=*/false);
  Tensor product = start_product(request, factor, sparse_operand(request, "b", b, a), false);
  request.naming_function([&] { add_product(factor, b, product, options.context); });
  return product;
}

Tensor matmul(const SparseMatrix& a, const TiledMatrix& b, const TiledMatmulOptions& options) {
  Request request("matmul", options.context);
  const LeftFactor factor(b, options, /*was_right=*/true);
  Tensor product = start_product(request, factor, sparse_operand(request, "a", a, b), true);
  request.naming_function([&] {
    add_product(factor, transpose(a, {options.context}), transpose(product), options.context);
  });
  return product;
}

void add_matmul(const TiledMatrix& target, const View& a, const View& b,
                const TiledOptions& options) {
  const Context& context = options.context;
  Request request("add_matmul", context);
  const Array left = dense_operand(request, "a", a, target);
  check_factors(request, target, left, dense_operand(request, "b", b, target));
  const Tiling& tiling = *Tiling::of(target);
  if (left.cols() == 0 || tiling.stacks.empty()) return;
  request.naming_function([&] {
    const Tensor rows = gather(a, tiling.lines[0], {context, 0});
    const Tensor columns = gather(b.transposed(), tiling.lines[1], {context, 0});
    for (const Tiling::Stack& stack : tiling.stacks) {
      const Tensor tiles = Tiling::stack_in(target.values(), stack);
      const Tensor product = matmul(Tiling::lines_in(rows, 0, stack, 0),
                                    transpose(Tiling::lines_in(columns, 0, stack, 1)), {context});
      add_into(tiles, product, tiles, {context});
    }
  });
}

void add_matmul(const TiledMatrix& target, const View& a, const SparseMatrix& b,
                const TiledOptions& options) {
  const Context& context = options.context;
  Request request("add_matmul", context);
  const Array left = dense_operand(request, "a", a, target);
  check_factors(request, target, left, sparse_operand(request, "b", b, target));
  const Tiling& tiling = *Tiling::of(target);
  request.naming_function([&] {
    const SparseMatrix turned = transpose(b, {context});
    const SparseRows columns_of_b(turned, context);
    // The products wait here until all are done, since `a` may be one of the tiles.
    const Tensor products = zeros(target.values().shape(), {context, a.dtype(), a.device()});
    for (std::int64_t i = 0; i < std::ssize(tiling.corners); ++i) {
      const auto [row, col] = tiling.corners[i];
      const Tensor tile = tiling.tile_in(products, i);
      const SparseMatrix met = columns_of_b(col, tile.shape()[1]);
      if (tile.size() == 0 || met.nonzeros() == 0) continue;
      matmul_into(slice(a, 0, {row, row + tile.shape()[0]}), met, tile,
                  {.context = context, .transpose = true});
    }
    add_into(target.values(), products, target.values(), {context});
  });
}

}  // namespace matstack
