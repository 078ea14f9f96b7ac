#include <algorithm>

#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {

void factor_qr(const Execution& execution, const Array& a, const Array& q, const Array& r) {
  dispatch(execution, [&](Slicer& at) { return QrProblem{.a = at(a), .q = at(q), .r = at(r)}; });
}

namespace {

/// Asks for q even in QrMode::r, where it has no columns.
void qr(Caller& caller, const Array& a, const QrOptions& options) {
  Call call("qr", caller, options.context);
  call.matrix("a", a);
  const bool wants_q = options.mode != QrMode::r;
  const std::int64_t inner =
      options.mode == QrMode::complete ? a.rows() : std::min(a.rows(), a.cols());
  const Array q =
      call.output("q", call.dtype(), {a.rows(), wants_q ? inner : 0}, IfEmpty::identity);
  const Array r = call.output("r", call.dtype(), {inner, a.cols()});
  call.run([&](const Execution& execution) { factor_qr(execution, a, wants_q ? q : Array{}, r); });
}

const Registration kQr(qr,
                       {.name = "qr",
                        .inputs = {{"a"}},
                        .signature = "(m,n)->(m,k),(k,n)",
                        .variants = {{"mode", "complete", "(m,n)->(m,m),(m,n)"},
                                     {"mode", "r", "(m,n)->(m,0),(k,n)"}},
                        .reduces_tall = true},
                       Option("mode", &QrOptions::mode, {"reduced", "complete", "r"}));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Qr qr(const View& a, const QrOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::qr(outputs, Array::of(a), options);
  return Qr{outputs[0], outputs[1]};
}

void qr_into(const View& a, const MutableView& q, const MutableView& r, const QrOptions& options) {
  detail::Into outputs(q, r);
  detail::ops::qr(outputs, Array::of(a), options);
}

}  // namespace matstack
