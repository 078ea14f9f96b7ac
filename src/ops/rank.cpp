#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <sstream>

#include "core/dtype.h"
#include "core/scratch.h"
#include "frontend/call.h"
#include "frontend/copy.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {
namespace {

void require_tolerance(const Call& call, double rtol) {
  if (rtol >= 0) return;
  std::ostringstream text;
  text << "rtol is " << rtol << ", expected 0 or more";
  call.reject(text.str());
}

template <class Real>
void require_tolerances(const Call& call, const Array& contiguous) {
  const auto count = static_cast<std::size_t>(element_count(contiguous.shape));
  for (const Real rtol : std::span(static_cast<const Real*>(contiguous.data), count))
    require_tolerance(call, rtol);
}

}  // namespace

double default_rtol(DType dtype, std::int64_t rows, std::int64_t cols) {
  const double eps = real_dtype(dtype) == DType::float32 ? std::numeric_limits<float>::epsilon()
                                                         : std::numeric_limits<double>::epsilon();
  // Without the cap, a long regression in float32 would lose every singular value.
  return std::min(static_cast<double>(std::max(rows, cols)) * eps, std::sqrt(eps));
}

Tolerance tolerance_of(Call& call, const Array& a, const Array* rtols, std::optional<double> rtol) {
  if (rtols != nullptr) return {0, call.companion("rtol", *rtols, real_dtype(a.dtype), {})};
  if (rtol) require_tolerance(call, *rtol);
  return {rtol.value_or(default_rtol(a.dtype, a.rows(), a.cols())), {}};
}

void check_tolerance(const Call& call, const Execution& execution, const Tolerance& tolerance,
                     const Array& status) {
  if (tolerance.per_matrix.data == nullptr) return;
  // Only a call that will wait for the GPU anyway can look. The kernels fail those matrices.
  if (execution.device.is_cuda() && status.error_flag == nullptr) return;
  const Array given = tolerance.per_matrix.distinct_matrices();
  const Context host_context{.stream = execution.context.stream};
  const Scratch on_host(given.dtype, given.shape, {Device::cpu(), host_context});
  copy_array(given, on_host.array(), execution.context);
  if (given.dtype == DType::float32) return require_tolerances<float>(call, on_host.array());
  require_tolerances<double>(call, on_host.array());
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

namespace {

void pinv(Caller& caller, const Array& a, const Array* rtols, const RankOptions& options) {
  Call call("pinv", caller, options.context);
  call.matrix("a", a);
  const Tolerance tolerance = tolerance_of(call, a, rtols, options.rtol);
  const Array inverse = call.output("out", call.dtype(), {a.cols(), a.rows()});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    check_tolerance(call, execution, tolerance, status);
    pseudo_invert(execution, a, tolerance, inverse, status);
  });
}

const Registration kPinv(pinv,
                         {.name = "pinv",
                          .inputs = {{"a"}, {"rtol", Kind::tolerances}},
                          .signature = "(m,n),()->(n,m)",
                          .can_fail = true,
                          .reduces_tall = true},
                         Option("rtol", &RankOptions::rtol));

void matrix_rank(Caller& caller, const Array& a, const Array* rtols, const RankOptions& options) {
  Call call("matrix_rank", caller, options.context);
  call.matrix("a", a);
  const Tolerance tolerance = tolerance_of(call, a, rtols, options.rtol);
  const Array rank = call.output("out", DType::int32, {});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    check_tolerance(call, execution, tolerance, status);
    measure_spectrum(execution, a, tolerance, rank, {}, status);
  });
}

const Registration kMatrixRank(matrix_rank,
                               {.name = "matrix_rank",
                                .inputs = {{"a"}, {"rtol", Kind::tolerances}},
                                .signature = "(m,n),()->()",
                                .can_fail = true,
                                .reduces_tall = true},
                               Option("rtol", &RankOptions::rtol));

void cond(Caller& caller, const Array& a, const CondOptions& options) {
  Call call("cond", caller, options.context);
  call.matrix("a", a);
  const Array condition = call.output("out", real_dtype(call.dtype()), {});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    measure_spectrum(execution, a, {}, {}, condition, status);
  });
}

const Registration kCond(cond, {.name = "cond",
                                .inputs = {{"a"}},
                                .signature = "(m,n)->()",
                                .can_fail = true,
                                .reduces_tall = true});

}  // namespace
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
