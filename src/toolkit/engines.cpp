#include "toolkit/engines.h"

#include "frontend/dispatch.h"
#include "toolkit/layout.h"
#include "toolkit/problems.h"

namespace matstack::detail::toolkit {
namespace {

/// Slicer takes stacks of matrices, so a line becomes a column, and a map's element a 1×1 matrix.
class Sliceable {
 public:
  explicit Sliceable(const Argument& argument, std::optional<int> axis = {})
      : constant_(argument.constant) {
    const Array& array = argument.array;
    const bool positions = argument.source == Argument::Source::positions;
    dtype_ = positions ? DType::int64 : array.dtype;
    origin_ = positions ? array.data : nullptr;
    if (argument.source == Argument::Source::constant) return;
    stack_ = (axis ? with_axis_last(array, *axis) : array.with_axis(0)).with_axis(0);
  }

  Elements in(Slicer& at) const { return {at(stack_), dtype_, constant_, origin_}; }

 private:
  Array stack_;
  Constant constant_;
  DType dtype_;
  const void* origin_;
};

template <class Build>
void launch(const Request& request, const Build& build) {
  request.naming_function([&] { dispatch(request.execution(), build); });
}

/// Whether each element of `out` is computed from its own memory, which is safe.
bool is_in_place(const Array& input, const Array& out) {
  return input.data == out.data && input.dtype == out.dtype &&
         stretched(input, out.shape).strides == stretched(out, out.shape).strides;
}

}  // namespace

Kinds kinds_of(const Function& function) {
  return std::visit([]<class F>(const F&) { return F::kKinds; }, function);
}

DType result_dtype(const Function& function, DType dtype) {
  DType result = dtype;
  visit_choice(function, dtype, [&]<class F, class T>(const F&, std::type_identity<T>) {
    if constexpr (!std::is_void_v<ResultOf<F, T>>) result = kDType<ResultOf<F, T>>;
  });
  return result;
}

void map(const Request& request, const Function& function, DType dtype,
         std::vector<Argument> inputs, const Array& out) {
  std::vector<Tensor> copies;
  for (Argument& input : inputs) {
    if (out.data == nullptr || is_in_place(input.array, out)) continue;
    if (auto copy = move_clear_of(request, out, input)) copies.push_back(std::move(*copy));
  }
  inputs.resize(kMostInputs, {DType::boolean, {}});
  const Sliceable x(inputs[0]), y(inputs[1]), z(inputs[2]), result(out);
  launch(request, [&](Slicer& at) {
    return MapProblem{&function, dtype, {x.in(at), y.in(at), z.in(at)}, result.in(at)};
  });
}

void convert_into(const Request& request, const Argument& from, const Array& out) {
  detail::visit(out.dtype, [&]<class To>(std::type_identity<To>) {
    map(request, Cast<To>{}, from.array.dtype, {from}, out);
  });
}

Tensor converted(const Request& request, const Array& array, DType dtype) {
  Tensor result = request.make(dtype, array.shape);
  convert_into(request, array, Array::of(result));
  return result;
}

std::optional<Tensor> move_clear_of(const Request& request, const Array& target,
                                    Argument& argument) {
  if (argument.source != Argument::Source::memory || !may_overlap(argument.array, target))
    return {};
  Tensor copy = converted(request, argument.array, argument.array.dtype);
  argument = copy;
  return copy;
}

Tensor reduce(const Request& request, const Reducer& reducer, const Array& x, const Argument& y,
              int axis) {
  DType dtype = x.dtype;
  visit_choice(reducer, x.dtype, [&]<class R, class T>(const R&, std::type_identity<T>) {
    dtype = kDType<FinishOf<R, T>>;
  });
  Tensor result = request.make(dtype, without_axis(x.shape, axis));
  const Sliceable first(x, axis), second(y, axis), out(result);
  launch(request, [&](Slicer& at) {
    return ReduceProblem{&reducer, first.in(at), second.in(at), out.in(at)};
  });
  return result;
}

Tensor scan(const Request& request, const Scanner& scanner, const Array& x, const Argument& keys,
            int axis) {
  Tensor result = request.make(x.dtype, x.shape);
  if (x.empty()) return result;
  const Sliceable values(x, axis), marks(keys, axis), out(result, axis);
  launch(request, [&](Slicer& at) {
    return ScanProblem{&scanner, values.in(at), marks.in(at), out.in(at)};
  });
  return result;
}

Tensor order_of(const Request& request, const Tensor& keys) {
  Tensor order = request.make(DType::int64, keys.shape());
  if (keys.size() == 0) return order;
  launch(request, [&](Slicer& at) {
    return SortProblem{at(Array::of(keys).with_axis(0)), at(Array::of(order).with_axis(0))};
  });
  return order;
}

}  // namespace matstack::detail::toolkit
