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

void cholesky_update(Caller& caller, const Array& factor, const Array& v,
                     const CholeskyUpdateOptions& options) {
  Call call("cholesky_update", caller, options.context);
  const std::int64_t n = call.square("factor", factor).rows();
  const Array columns = call.right_hand_side("v", v, n);
  require_tile(call, "factor", factor, n, n);
  require_tile(call, "v", v, n, columns.cols());
  const Array updated = call.output("out", call.dtype(), {n, n});
  const Array status = call.status(kNotPositiveDefinite);
  const auto lower = [&](const Array& x) { return options.upper ? x.adjoint() : x; };
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return CholeskyUpdateProblem{.factor = at(lower(factor)),
                                   .v = at(columns),
                                   .updated = at(lower(updated)),
                                   .status = at(status),
                                   .downdate = options.downdate};
    });
  });
}

const Registration kCholeskyUpdate(cholesky_update,
                                   {.name = "cholesky_update",
                                    .inputs = {{"factor"}, {"v"}},
                                    .signature = "(n,n),(n,r?)->(n,n)",
                                    .can_fail = true},
                                   Option("upper", &CholeskyUpdateOptions::upper),
                                   Option("downdate", &CholeskyUpdateOptions::downdate));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Tensor> cholesky_update(const View& factor, const View& v,
                               const CholeskyUpdateOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::cholesky_update(outputs, Array::of(factor), Array::of(v), options);
  return outputs.result(outputs[0]);
}

void cholesky_update_into(const View& factor, const View& v, const MutableView& updated,
                          const MutableView& status, const CholeskyUpdateOptions& options) {
  detail::Into outputs(updated, status);
  detail::ops::cholesky_update(outputs, Array::of(factor), Array::of(v), options);
}

}  // namespace matstack
