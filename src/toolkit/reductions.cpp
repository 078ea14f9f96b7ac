#include "matstack/toolkit/reductions.h"

#include <cmath>

#include "matstack/toolkit/shaping.h"
#include "toolkit/engines.h"
#include "toolkit/layout.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;

/// The lines that a reduction's options pick out of an array.
class Lines {
 public:
  template <class Options>
  Lines(const Request& request, const Array& x, const Options& options)
      : request_(request), x_(x), keepdims_(options.keepdims) {
    if (options.axis) axis_ = request.axis(*options.axis, x.shape);
  }

  [[nodiscard]] std::int64_t length() const {
    return axis_ ? x_.shape[*axis_] : detail::element_count(x_.shape);
  }

  /// Without `y`, the second input is 0.
  [[nodiscard]] Tensor reduced(const Reducer& reducer, const std::optional<Array>& y = {}) const {
    std::vector<Tensor> copies;
    const Array first = aligned(x_, copies);
    const Argument second = y ? aligned(*y, copies) : Argument(x_.dtype, {});
    const Tensor result = reduce(request_, reducer, first, second, axis_.value_or(0));
    return keepdims_ ? with_all_axes(result) : result;
  }

  /// Of the first 1/`share` of each line, in a shape that broadcasts.
  [[nodiscard]] Tensor means_of_first(int share) const {
    std::vector<Tensor> copies;
    const std::int64_t count = (length() + share - 1) / share;
    const Array heads = aligned(x_, copies).narrowed(axis_.value_or(0), 0, count);
    return with_all_axes(reduce(request_, Mean{{}, static_cast<double>(count)}, heads,
                                {x_.dtype, {}}, axis_.value_or(0)));
  }

 private:
  [[nodiscard]] Tensor with_all_axes(const Tensor& result) const {
    Dims shape = x_.shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (axis_.value_or(axis) == axis) shape[axis] = 1;
    }
    return reshape(result, shape);
  }

  /// With no axis the whole array is one line, which may take a copy.
  Array aligned(const Array& array, std::vector<Tensor>& copies) const {
    const Array whole = stretched(array, x_.shape);
    if (axis_) return whole;
    if (const std::optional<Array> line = reshaped(whole, {length()})) return *line;
    return aligned(Array::of(copies.emplace_back(converted(request_, whole, whole.dtype))), copies);
  }

  const Request& request_;
  Array x_;
  std::optional<int> axis_;
  bool keepdims_;
};

Tensor reduce_any(const char* name, const Reducer& reducer, const View& a,
                  const ReduceOptions& options, Kinds kinds = kAnyKind) {
  Request request(name, options.context);
  return Lines(request, request.input("a", a, kinds), options).reduced(reducer);
}

Tensor reduce_to_extreme(const char* name, const Reducer& reducer, const View& a,
                         const ReduceOptions& options) {
  Request request(name, options.context);
  const Array x = request.input("a", a, kOrdered);
  const Lines lines(request, x, options);
  if (lines.length() == 0) request.reject_shape("a", x, "at least one element to choose from");
  return lines.reduced(reducer);
}

Reducer distance_of_order(const Request& request, double p, DType dtype) {
  if (!(p > 0)) request.reject("p is " + text_of(p) + ", expected more than 0");
  if (p == 1) return SumOfDistances{};
  if (std::isinf(p)) return GreatestDistance{};
  if (p != 2) return MinkowskiDistance{{}, p};
  if (detail::real_dtype(dtype) == DType::float64) return EuclideanDistance{};
  return SumOfSquares{};
}

}  // namespace

Tensor sum(const View& a, const ReduceOptions& options) {
  return reduce_any("sum", Sum{}, a, options);
}

Tensor prod(const View& a, const ReduceOptions& options) {
  return reduce_any("prod", Product{}, a, options);
}

Tensor all(const View& a, const ReduceOptions& options) {
  return reduce_any("all", Extreme<false>{}, a, options, kBoolean);
}

Tensor any(const View& a, const ReduceOptions& options) {
  return reduce_any("any", Extreme<true>{}, a, options, kBoolean);
}

Tensor min(const View& a, const ReduceOptions& options) {
  return reduce_to_extreme("min", Extreme<false>{}, a, options);
}

Tensor max(const View& a, const ReduceOptions& options) {
  return reduce_to_extreme("max", Extreme<true>{}, a, options);
}

Tensor argmin(const View& a, const ReduceOptions& options) {
  return reduce_to_extreme("argmin", PositionOfExtreme<false>{}, a, options);
}

Tensor argmax(const View& a, const ReduceOptions& options) {
  return reduce_to_extreme("argmax", PositionOfExtreme<true>{}, a, options);
}

Tensor mean(const View& a, const ReduceOptions& options) {
  Request request("mean", options.context);
  const Lines lines(request, request.input("a", a, kFloating), options);
  return lines.reduced(Mean{{}, static_cast<double>(lines.length())});
}

Tensor variance(const View& a, const VarianceOptions& options) {
  Request request("variance", options.context);
  const Lines lines(request, request.input("a", a, kFloating), options);
  // An estimate from 1/k of a line is within √k deviations of its mean, so it costs log2(k) bits.
  // Single precision has those to spare, since its sums are in double.
  const Tensor centre =
      lines.means_of_first(detail::real_dtype(a.dtype()) == DType::float32 ? 64 : 1);
  const auto count = static_cast<double>(lines.length());
  const double divisor = count > options.correction ? count - options.correction : std::nan("");
  return lines.reduced(Variance{{}, count, divisor}, Array::of(centre));
}

Tensor dot(const View& a, const View& b, const ReduceOptions& options) {
  Request request("dot", options.context);
  const Array x = request.input("a", a, Dot::kKinds);
  const Array y = request.argument("b", b, a.dtype()).array;
  return Lines(request, stretched(x, request.broadcast_with(x.shape, "b", y)), options)
      .reduced(Dot{}, y);
}

Tensor norm(const View& a, const NormOptions& options) {
  Request request("norm", options.context);
  const Lines lines(request, request.input("a", a, kFloating), options);
  return lines.reduced(distance_of_order(request, options.p, a.dtype()));
}

Tensor pairwise_distances(const View& a, const View& b, const DistanceOptions& options) {
  Request request("pairwise_distances", options.context);
  const Array x = request.input("a", a, kFloating);
  const Array y = request.argument("b", b, a.dtype()).array;
  request.require_matrices("a", x);
  request.require_matrices("b", y);
  const std::optional<Dims> batch = detail::broadcast(x.batch_shape(), y.batch_shape());
  if (!batch || x.cols() != y.cols()) {
    request.reject_shape("b", y,
                         "(..., n, " + std::to_string(x.cols()) +
                             "), with batch axes that broadcast with " +
                             to_string(x.batch_shape()));
  }
  const Dims shape = detail::concatenate(*batch, {x.rows(), y.rows(), x.cols()});
  return reduce(request, distance_of_order(request, options.p, x.dtype),
                stretched(x.with_axis(1), shape), stretched(y.with_axis(2), shape),
                shape.size() - 1);
}

}  // namespace matstack
