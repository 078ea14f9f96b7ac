#include <algorithm>
#include <limits>
#include <sstream>

#include "core/call.h"
#include "core/dispatch.h"
#include "core/dtype.h"
#include "ops/callers.h"
#include "ops/operations.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {

Tolerance tolerance_of(Call& call, const Array& a, const Array* rtols, std::optional<double> rtol) {
  const DType real = real_dtype(a.dtype);
  if (rtols != nullptr) return {0, call.companion("rtol", *rtols, real, {})};
  if (rtol && !(*rtol >= 0)) {
    call.reject("rtol is " + (std::ostringstream() << *rtol).str() + ", expected 0 or more");
  }
  const double eps = real == DType::float32 ? std::numeric_limits<float>::epsilon()
                                            : std::numeric_limits<double>::epsilon();
  return {rtol.value_or(static_cast<double>(std::max(a.rows(), a.cols())) * eps), {}};
}

void measure_spectrum(const Execution& execution, const Array& a, const Tolerance& tolerance,
                      const Array& rank, const Array& cond, const Array& status) {
  dispatch(execution, [&](Slicer& at) {
    return RankProblem{.a = at(a.rows() < a.cols() ? a.transposed() : a),
                       .rank = at(rank),
                       .cond = at(cond),
                       .status = at(status),
                       .cutoff = {tolerance.relative, at(tolerance.per_matrix)}};
  });
}

void pseudo_invert(const Execution& execution, const Array& a, const Tolerance& tolerance,
                   const Array& inverse, const Array& status) {
  dispatch(execution, [&](Slicer& at) {
    return SvdSolveProblem{.a = at(a),
                           .b = {},
                           .x = at(inverse),
                           .rank = {},
                           .status = at(status),
                           .cutoff = {tolerance.relative, at(tolerance.per_matrix)}};
  });
}

void pinv(Caller& caller, const Array& a, const Array* rtols, const RankOptions& options) {
  Call call("pinv", caller, options.context);
  call.matrix("a", a);
  const Tolerance tolerance = tolerance_of(call, a, rtols, options.rtol);
  const Array inverse = call.output("out", call.dtype(), {a.cols(), a.rows()});
  const Array status = call.status();
  call.run(
      [&](const Execution& execution) { pseudo_invert(execution, a, tolerance, inverse, status); });
}

void matrix_rank(Caller& caller, const Array& a, const Array* rtols, const RankOptions& options) {
  Call call("matrix_rank", caller, options.context);
  call.matrix("a", a);
  const Tolerance tolerance = tolerance_of(call, a, rtols, options.rtol);
  const Array rank = call.output("out", DType::int32, {});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    measure_spectrum(execution, a, tolerance, rank, {}, status);
  });
}

void cond(Caller& caller, const Array& a, const CondOptions& options) {
  Call call("cond", caller, options.context);
  call.matrix("a", a);
  const Array condition = call.output("out", real_dtype(call.dtype()), {});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    measure_spectrum(execution, a, {}, {}, condition, status);
  });
}

}  // namespace detail::ops

using detail::Array;

Result<Tensor> pinv(const View& a, const RankOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::pinv(outputs, Array::of(a), nullptr, options);
  return outputs.result(outputs[0]);
}

void pinv_into(const View& a, const MutableView& inverse, const MutableView& status,
               const RankOptions& options) {
  detail::Into outputs(inverse, status);
  detail::ops::pinv(outputs, Array::of(a), nullptr, options);
}

Result<Tensor> matrix_rank(const View& a, const RankOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::matrix_rank(outputs, Array::of(a), nullptr, options);
  return outputs.result(outputs[0]);
}

void matrix_rank_into(const View& a, const MutableView& rank, const MutableView& status,
                      const RankOptions& options) {
  detail::Into outputs(rank, status);
  detail::ops::matrix_rank(outputs, Array::of(a), nullptr, options);
}

Result<Tensor> cond(const View& a, const CondOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::cond(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void cond_into(const View& a, const MutableView& condition, const MutableView& status,
               const CondOptions& options) {
  detail::Into outputs(condition, status);
  detail::ops::cond(outputs, Array::of(a), options);
}

}  // namespace matstack
