#include "core/call.h"
#include "core/dispatch.h"
#include "ops/callers.h"
#include "ops/operations.h"

namespace matstack {
namespace detail::ops {

void matmul(Caller& caller, const Array& a, const Array& b, const MatmulOptions& options) {
  Call call("matmul", caller, options.context);
  if (a.rank() == 0) call.reject_shape("a", a, "at least 1 axis");
  const bool a_is_vector = a.rank() == 1;
  const Array left = a_is_vector ? a.with_axis(1) : a;
  call.matrix("a", left);
  const Array right = call.right_hand_side("b", b, left.cols());

  Dims core;
  if (!a_is_vector) core.push_back(left.rows());
  if (b.rank() > 1) core.push_back(right.cols());
  const Array result = call.output("out", call.dtype(), core);
  const Array product = a_is_vector ? result.transposed() : result;
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return MatmulProblem{.a = at(left), .b = at(right), .product = at(product)};
    });
  });
}

}  // namespace detail::ops

using detail::Array;

Tensor matmul(const View& a, const View& b, const MatmulOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::matmul(outputs, Array::of(a), Array::of(b), options);
  return outputs[0];
}

void matmul_into(const View& a, const View& b, const MutableView& product,
                 const MatmulOptions& options) {
  detail::Into outputs(product);
  detail::ops::matmul(outputs, Array::of(a), Array::of(b), options);
}

}  // namespace matstack
