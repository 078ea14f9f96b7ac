#include "matstack/toolkit/making.h"

#include <cmath>

#include "matstack/toolkit/shaping.h"
#include "toolkit/engines.h"

namespace matstack {
namespace detail::toolkit {
namespace {

Request request_for(const char* name, const MakeOptions& options) {
  Request request(name, options.context);
  request.run_on(options.device);
  return request;
}

Tensor filled(const char* name, const Dims& shape, const Number& value, DType by_default,
              const MakeOptions& options) {
  Request request = request_for(name, options);
  const DType dtype = options.dtype.value_or(by_default);
  const Argument constant = request.argument("value", value, dtype);
  Tensor result = request.make(dtype, shape);
  convert_into(request, constant, Array::of(result));
  return result;
}

/// Complex numbers would lose their imaginary parts.
Kinds castable_to(DType dtype) {
  return detail::visit(dtype, []<class To>(std::type_identity<To>) { return Cast<To>::kKinds; });
}

/// Rounded up. A long double holds any int64 exactly.
template <class T>
long double steps_between(const Argument& start, const Argument& stop, const Argument& step) {
  using Exact = std::conditional_t<std::is_integral_v<T>, long double, double>;
  const auto value = [](const Argument& x) { return static_cast<Exact>(x.constant.as<T>()); };
  return std::ceil((value(stop) - value(start)) / value(step));
}

}  // namespace
}  // namespace detail::toolkit

using namespace detail::toolkit;
using detail::Array;

Tensor zeros(const Dims& shape, const MakeOptions& options) {
  return filled("zeros", shape, false, DType::float64, options);
}

Tensor ones(const Dims& shape, const MakeOptions& options) {
  return filled("ones", shape, true, DType::float64, options);
}

Tensor full(const Dims& shape, const Number& value, const MakeOptions& options) {
  return filled("full", shape, value, dtype_of_number(value), options);
}

Tensor eye(const Dims& shape, const MakeOptions& options) {
  Tensor result = filled("eye", shape, false, DType::float64, options);
  request_for("eye", options).require_matrices("the result", Array::of(result));
  assign(diagonal(result), true, {options.context});
  return result;
}

Tensor arange(const Number& stop, const MakeOptions& options) {
  return arange(0, stop, 1, options);
}

Tensor arange(const Number& start, const Number& stop, const Number& step,
              const MakeOptions& options) {
  Request request = request_for("arange", options);
  const auto is_whole = [](const Number& x) { return kind_of(dtype_of_number(x)) <= kInteger; };
  const bool whole = is_whole(start) && is_whole(stop) && is_whole(step);
  const DType dtype = options.dtype.value_or(whole ? DType::int64 : DType::float64);
  request.require_kind("the result", dtype, Progression::kKinds);
  request.argument("start", start, dtype);
  request.argument("stop", stop, dtype);
  const DType wide = kind_of(dtype) == kInteger ? DType::int64 : DType::float64;
  const Argument first = request.argument("start", start, wide);
  const Argument last = request.argument("stop", stop, wide);
  const Argument gap = request.argument("step", step, wide);

  const long double count = wide == DType::int64 ? steps_between<std::int64_t>(first, last, gap)
                                                 : steps_between<double>(first, last, gap);
  if (!std::isfinite(count))
    request.reject("expected a finite start and stop, and a step other than 0");
  Tensor result =
      request.make(dtype, {convert<std::int64_t>(std::max(static_cast<double>(count), 0.0))});
  const Array out = Array::of(result);
  map(request, Progression{}, dtype, {Argument::positions_in(out), first, gap}, out);
  return result;
}

Tensor detail::stacked_rows(const std::vector<View>& rows, bool is_matrix,
                            const MakeOptions& options) {
  Request request("tensor", options.context);
  if (rows.empty()) request.reject("there are no rows, expected at least one. Use zeros");
  const DType dtype = options.dtype.value_or(rows[0].dtype());
  const std::int64_t length = rows[0].size();
  const Tensor host = request.make(dtype, {std::ssize(rows), length});
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const std::string name = "row " + std::to_string(i);
    const Array row = request.input(name.c_str(), rows[i], castable_to(dtype));
    if (rows[i].size() != length)
      request.reject_shape(name.c_str(), row, to_string(rows[0].shape()));
    convert_into(request, row, Array::of(at(host, 0, i)));
  }
  request.run_on(options.device);
  const Tensor shaped = is_matrix ? host : at(host, 0, 0);
  return options.device.is_cuda() ? Tensor(shaped, options.device, options.context) : shaped;
}

Tensor cast(const View& a, DType dtype, const CastOptions& options) {
  Request request("cast", options.context);
  return converted(request, request.input("a", a, castable_to(dtype)), dtype);
}

void assign(const MutableView& out, const ArrayOrNumber& value, const CastOptions& options) {
  Request request("assign", options.context);
  const Array target = request.output("out", out);
  const Argument source = value.array() != nullptr
                              ? request.input("value", *value.array(), castable_to(out.dtype()))
                              : request.argument("value", value, out.dtype());
  request.require_fit("value", source.array, target.shape);
  convert_into(request, source, target);
}

template <class T>
T item(const View& a, const CastOptions& options) {
  Request request("item", options.context);
  const Array array = request.input("a", a, castable_to(dtype_of<T>()));
  if (a.size() != 1) request.reject_shape("a", array, "one element");
  return converted(request, array, dtype_of<T>()).template to_vector<T>()[0];
}

template bool item(const View&, const CastOptions&);
template std::int32_t item(const View&, const CastOptions&);
template std::int64_t item(const View&, const CastOptions&);
template float item(const View&, const CastOptions&);
template double item(const View&, const CastOptions&);
template std::complex<float> item(const View&, const CastOptions&);
template std::complex<double> item(const View&, const CastOptions&);

}  // namespace matstack
