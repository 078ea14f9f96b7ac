#include "matstack/toolkit/indexing.h"

#include "matstack/toolkit/making.h"
#include "matstack/toolkit/reductions.h"
#include "toolkit/engines.h"
#include "toolkit/layout.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

/// Each line of `array`, as its first offset and the step along it.
struct IndexedLines {
  IndexedLines(const Array& array, int axis)
      : starts(Argument::positions_in(array.narrowed(axis, 0, 1))),
        elements{.data = array.data,
                 .row_stride = array.strides[axis],
                 .imag_offset = array.imag_offset,
                 .conjugate = array.conjugate} {}

  Argument starts;
  detail::Operand elements;
};

/// int64 indices into `axis` of an array, with its count of axes, and all within it.
class Indices {
 public:
  Indices(Request& request, const View& given, const Array& array, int axis) {
    const Array own = request.input("indices", given, kInteger);
    if (own.dtype != DType::int64) widened_ = converted(request, own, DType::int64);
    values_ = laid_along(widened_ ? Array::of(*widened_) : own, axis, array.rank());
    const std::optional<Dims> shape =
        detail::broadcast(array.narrowed(axis, 0, 1).shape, values_.shape);
    if (values_.rank() != array.rank() || !shape) {
      request.reject_shape("indices", own,
                           "one axis, or a shape that broadcasts with " + to_string(array.shape) +
                               " on all axes but " + std::to_string(axis));
    }
    shape_ = *shape;
    if (own.empty()) return;
    const Context& context = request.execution().context;
    for (const Tensor& extreme : {min(given, {context}), max(given, {context})}) {
      const auto index = item<std::int64_t>(extreme, {context});
      if (index >= 0 && index < array.shape[axis]) continue;
      request.reject("indices hold " + std::to_string(index) +
                     ", expected 0 or more and less than " + std::to_string(array.shape[axis]));
    }
  }

  [[nodiscard]] const Array& values() const { return values_; }
  /// The shape of the elements that the indices pick.
  [[nodiscard]] const Dims& shape() const { return shape_; }

 private:
  std::optional<Tensor> widened_;
  Array values_;
  Dims shape_;
};

Tensor gathered(const Request& request, const Array& array, int axis, const Array& indices,
                const Dims& shape) {
  const IndexedLines lines(array, axis);
  Tensor result = request.make(array.dtype, shape);
  map(request, Gather{{}, lines.elements}, array.dtype, {lines.starts, indices}, Array::of(result));
  return result;
}

template <bool Adds>
void scatter_to(const char* name, const MutableView& target, const View& given,
                const ArrayOrNumber& values, const IndexOptions& options) {
  Request request(name, options.context);
  const Array array = request.output("target", target);
  request.require_kind("target", array.dtype, Scatter<Adds>::kKinds);
  const int axis = request.axis(options.axis, array.shape);
  const Indices indices(request, given, array, axis);
  Argument places = indices.values();
  Argument sources = request.argument("values", values, array.dtype);
  request.require_fit("values", sources.array, indices.shape());
  const auto copy_of_places = move_clear_of(request, array, places);
  const auto copy_of_sources = move_clear_of(request, array, sources);
  const IndexedLines lines(array, axis);
  map(request, Scatter<Adds>{{}, lines.elements}, array.dtype, {lines.starts, places, sources},
      stretched(Array(), indices.shape()));
}

/// The sort engine wants `axis` last, so the result has the strides of such a layout.
Array sorting_order(const Request& request, const Array& x, int axis, bool descending,
                    std::optional<Tensor>& memory) {
  const Array lines = with_axis_last(x, axis);
  const Tensor keys = request.make(DType::int64, lines.shape);
  map(request, SortKey{{}, descending}, x.dtype, {lines}, Array::of(keys));
  Array order = Array::of(memory.emplace(order_of(request, keys)));
  // Moving each later axis to the end in turn undoes the first move.
  for (int later = axis + 1; later < x.rank(); ++later) order = with_axis_last(order, axis);
  return order;
}

}  // namespace

Tensor sort(const View& a, const SortOptions& options) {
  Request request("sort", options.context);
  const Array x = request.input("a", a, kOrdered);
  const int axis = request.axis(options.axis, x.shape);
  std::optional<Tensor> memory;
  return gathered(request, x, axis, sorting_order(request, x, axis, options.descending, memory),
                  x.shape);
}

Tensor argsort(const View& a, const SortOptions& options) {
  Request request("argsort", options.context);
  const Array x = request.input("a", a, kOrdered);
  const int axis = request.axis(options.axis, x.shape);
  std::optional<Tensor> memory;
  const Array order = sorting_order(request, x, axis, options.descending, memory);
  return axis == x.rank() - 1 ? *memory : converted(request, order, DType::int64);
}

Tensor gather(const View& a, const View& indices, const IndexOptions& options) {
  Request request("gather", options.context);
  const Array array = request.input("a", a);
  const int axis = request.axis(options.axis, array.shape);
  const Indices checked(request, indices, array, axis);
  return gathered(request, array, axis, checked.values(), checked.shape());
}

void scatter(const MutableView& target, const View& indices, const ArrayOrNumber& values,
             const IndexOptions& options) {
  scatter_to<false>("scatter", target, indices, values, options);
}

void scatter_add(const MutableView& target, const View& indices, const ArrayOrNumber& values,
                 const IndexOptions& options) {
  scatter_to<true>("scatter_add", target, indices, values, options);
}

}  // namespace matstack
