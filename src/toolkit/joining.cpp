// The functions of shaping.h that build a new array from others.
#include "matstack/toolkit/making.h"
#include "matstack/toolkit/shaping.h"
#include "toolkit/engines.h"
#include "toolkit/layout.h"

namespace matstack {

using namespace detail::toolkit;
using detail::Array;

Tensor concatenate(const std::vector<View>& arrays, const ConcatenateOptions& options) {
  Request request("concatenate", options.context);
  if (arrays.empty()) request.reject("there are no arrays, expected at least one");
  const View& first = arrays[0];
  const int axis = request.axis(options.axis, first.shape());
  Dims shape = first.shape();
  shape[axis] = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const std::string name = "array " + std::to_string(i);
    const Array array = request.argument(name.c_str(), arrays[i], first.dtype()).array;
    if (array.rank() != shape.size() ||
        without_axis(array.shape, axis) != without_axis(shape, axis)) {
      request.reject_shape(name.c_str(), array,
                           to_string(first.shape()) + " on all axes but " + std::to_string(axis));
    }
    shape[axis] += array.shape[axis];
  }

  Tensor result = request.make(first.dtype(), shape);
  std::int64_t filled = 0;
  for (const View& array : arrays) {
    const std::int64_t extent = array.shape()[axis];
    convert_into(request, Array::of(array), Array::of(result).narrowed(axis, filled, extent));
    filled += extent;
  }
  return result;
}

Tensor diagonal_matrix(const View& values, const DiagonalMatrixOptions& options) {
  Request request("diagonal_matrix", options.context);
  const Array array = request.input("values", values);
  if (array.rank() == 0) request.reject_shape("values", array, "at least 1 axis");
  Tensor result = request.make(array.dtype, detail::concatenate(array.shape, {array.shape[-1]}));
  assign(result, false, {options.context});
  assign(diagonal(result), values, {options.context});
  return result;
}

Tensor kron(const View& a, const View& b, const KronOptions& options) {
  Request request("kron", options.context);
  const Array x = request.input("a", a, kNumeric);
  const Array y = request.argument("b", b, a.dtype()).array;
  request.require_matrices("a", x);
  request.require_matrices("b", y);
  const Dims batch = request.broadcast_with(detail::concatenate(x.batch_shape(), {1, 1}), "b", y);
  const Dims blocks(std::span(batch.begin(), batch.end() - 2));
  const Tensor result =
      request.make(x.dtype, detail::concatenate(blocks, {x.rows(), y.rows(), x.cols(), y.cols()}));
  map(request, Multiply{}, x.dtype, {x.with_axis(1).with_axis(0), y.with_axis(2).with_axis(1)},
      Array::of(result));
  return reshape(result, detail::concatenate(blocks, {x.rows() * y.rows(), x.cols() * y.cols()}));
}

}  // namespace matstack
