#include <algorithm>

#include "core/scratch.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/steps.h"
#include "ops/tile_limits.h"

namespace matstack {
namespace detail::ops {
namespace {

void factor_qr_pivoted(const Execution& execution, const Array& a, const Array& q, const Array& r,
                       const Array& permutation) {
  dispatch(execution, [&](Slicer& at) {
    return PivotedQrProblem{.a = at(a), .q = at(q), .r = at(r), .permutation = at(permutation)};
  });
}

/// Columns with no rows keep their order, as those of a row of zeros do.
void number_columns(const Execution& execution, DType dtype, const Array& permutation) {
  if (permutation.empty()) return;
  const Scratch zeros(dtype, {1, permutation.rows()}, execution);
  fill_matrices(execution, zeros.array(), 0);
  factor_qr_pivoted(execution, zeros.array(), {}, {}, permutation);
}

/// Asks for q even in QrMode::r, where it has no columns.
void qr_pivoted(Caller& caller, const Array& a, const QrOptions& options) {
  Call call("qr_pivoted", caller, options.context);
  call.matrix("a", a);
  const bool wants_q = options.mode != QrMode::r;
  const std::int64_t inner =
      options.mode == QrMode::complete ? a.rows() : std::min(a.rows(), a.cols());
  require_tile(call, "a", a, a.rows(), std::max(inner, a.cols()));
  require_exact_indices(call, "a", a, a.cols());
  const Array q =
      call.output("q", call.dtype(), {a.rows(), wants_q ? inner : 0}, IfEmpty::identity);
  const Array r = call.output("r", call.dtype(), {inner, a.cols()});
  const Array permutation = call.output("permutation", DType::int32, {a.cols()});
  call.run(
      [&](const Execution& execution) {
        factor_qr_pivoted(execution, a, wants_q ? q : Array{}, r, permutation);
      },
      [&](const Execution& execution) { number_columns(execution, a.dtype, permutation); });
}

const Registration kQrPivoted(qr_pivoted,
                              {.name = "qr_pivoted",
                               .inputs = {{"a"}},
                               .signature = "(m,n)->(m,k),(k,n),(n)",
                               .variants = {{"mode", "complete", "(m,n)->(m,m),(m,n),(n)"},
                                            {"mode", "r", "(m,n)->(m,0),(k,n),(n)"}}},
                              Option("mode", &QrOptions::mode, {"reduced", "complete", "r"}));

void cholesky_pivoted(Caller& caller, const Array& a, const Array* rtols,
                      const CholeskyPivotedOptions& options) {
  Call call("cholesky_pivoted", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  require_tile(call, "a", a, n, n);
  const Tolerance tolerance = tolerance_of(call, a, rtols, options.rtol);
  const Array l = call.output("l", call.dtype(), {n, n});
  const Array permutation = call.output("permutation", DType::int32, {n});
  const Array rank = call.output("rank", DType::int32, {});
  const Array status = call.status("is not positive semidefinite, at pivot");
  call.run([&](const Execution& execution) {
    check_tolerance(call, execution, tolerance, status);
    dispatch(execution, [&](Slicer& at) {
      return PivotedCholeskyProblem{.a = at(a),
                                    .l = at(l),
                                    .permutation = at(permutation),
                                    .rank = at(rank),
                                    .status = at(status),
                                    .rtol = {tolerance.relative, at(tolerance.per_matrix)}};
    });
  });
}

const Registration kCholeskyPivoted(cholesky_pivoted,
                                    {.name = "cholesky_pivoted",
                                     .inputs = {{"a"}, {"rtol", Kind::tolerances}},
                                     .signature = "(n,n),()->(n,n),(n),()",
                                     .can_fail = true},
                                    Option("rtol", &CholeskyPivotedOptions::rtol));

}  // namespace
}  // namespace detail::ops

using detail::Array;

QrPivoted qr_pivoted(const View& a, const QrOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::qr_pivoted(outputs, Array::of(a), options);
  return {outputs[0], outputs[1], outputs[2]};
}

void qr_pivoted_into(const View& a, const MutableView& q, const MutableView& r,
                     const MutableView& permutation, const QrOptions& options) {
  detail::Into outputs(q, r, permutation);
  detail::ops::qr_pivoted(outputs, Array::of(a), options);
}

Result<CholeskyPivoted> cholesky_pivoted(const View& a, const CholeskyPivotedOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::cholesky_pivoted(outputs, Array::of(a), nullptr, options);
  return outputs.result(CholeskyPivoted{outputs[0], outputs[1], outputs[2]});
}

void cholesky_pivoted_into(const View& a, const MutableView& l, const MutableView& permutation,
                           const MutableView& rank, const MutableView& status,
                           const CholeskyPivotedOptions& options) {
  detail::Into outputs(l, permutation, rank, status);
  detail::ops::cholesky_pivoted(outputs, Array::of(a), nullptr, options);
}

}  // namespace matstack
