#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/tile_limits.h"

namespace matstack {
namespace detail::ops {
namespace {

void schur(Caller& caller, const Array& a, const SchurOptions& options) {
  Call call("schur", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  require_tile(call, "a", a, n, n);
  const Array t = call.output("t", call.dtype(), {n, n});
  const Array z = call.output("z", call.dtype(), {n, n});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return SchurProblem{.a = at(a), .t = at(t), .z = at(z), .status = at(status)};
    });
  });
}

const Registration kSchur(schur, {.name = "schur",
                                  .inputs = {{"a"}},
                                  .signature = "(n,n)->(n,n),(n,n)",
                                  .can_fail = true});

void solve_sylvester(Caller& caller, const Array& a, const Array& b, const Array& q,
                     const SolveSylvesterOptions& options) {
  Call call("solve_sylvester", caller, options.context);
  const std::int64_t m = call.square("a", a).rows();
  const std::int64_t n = call.square("b", b).rows();
  if (q.rank() < 2 || q.rows() != m || q.cols() != n) {
    call.reject_shape("q", q,
                      "(..., " + std::to_string(m) + ", " + std::to_string(n) +
                          "), with the rows of a and the columns of b");
  }
  call.matrix("q", q);
  require_tile(call, "a", a, m, m);
  require_tile(call, "b", b, n, n);
  const Array x = call.output("out", call.dtype(), {m, n});
  const Array status = call.status("is singular, since a and -b share an eigenvalue, at pivot");
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return SylvesterProblem{.a = at(a), .b = at(b), .q = at(q), .x = at(x), .status = at(status)};
    });
  });
}

const Registration kSolveSylvester(solve_sylvester, {.name = "solve_sylvester",
                                                     .inputs = {{"a"}, {"b"}, {"q"}},
                                                     .signature = "(m,m),(n,n),(m,n)->(m,n)",
                                                     .can_fail = true});

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Schur> schur(const View& a, const SchurOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::schur(outputs, Array::of(a), options);
  return outputs.result(Schur{outputs[0], outputs[1]});
}

void schur_into(const View& a, const MutableView& t, const MutableView& z,
                const MutableView& status, const SchurOptions& options) {
  detail::Into outputs(t, z, status);
  detail::ops::schur(outputs, Array::of(a), options);
}

Result<Tensor> solve_sylvester(const View& a, const View& b, const View& q,
                               const SolveSylvesterOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::solve_sylvester(outputs, Array::of(a), Array::of(b), Array::of(q), options);
  return outputs.result(outputs[0]);
}

void solve_sylvester_into(const View& a, const View& b, const View& q, const MutableView& x,
                          const MutableView& status, const SolveSylvesterOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::solve_sylvester(outputs, Array::of(a), Array::of(b), Array::of(q), options);
}

}  // namespace matstack
