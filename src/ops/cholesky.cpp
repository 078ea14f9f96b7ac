#include "core/scratch.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/column_blocks.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {
namespace {

void factor_lower(const Execution& execution, const Array& a, const Array& factor,
                  const Array& status) {
  dispatch(execution, [&](Slicer& at) {
    return CholeskyProblem{.a = at(a), .factor = at(factor), .status = at(status)};
  });
}

void solve_lower(const Execution& execution, const Array& a, const Array& b, const Array& x,
                 const Array& status, bool factored) {
  dispatch_column_blocks(execution, a, b, [&](const ColumnBlocks& at) {
    return CholeskySolveProblem{.a = at.shared(a),
                                .b = at.split(b),
                                .x = at.split(x),
                                .status = at.once(status),
                                .factored = factored};
  });
}

}  // namespace

void solve_positive_definite(const Execution& execution, const Array& a, const Array& b,
                             const Array& x, const Array& status) {
  if (!worth_factoring_once(a, x)) return solve_lower(execution, a, b, x, status, false);
  const Array distinct = a.distinct_matrices();
  const Scratch factor(a.dtype, distinct.shape, execution);
  const Scratch factor_status(DType::int32, distinct, 1, 1, execution);
  factor_lower(execution, distinct, factor.array(), factor_status.array());
  solve_lower(execution, factor.array(), b, x, {}, true);
  copy_matrices(execution, factor_status.array(), status);
}

namespace {

void cholesky(Caller& caller, const Array& a, const CholeskyOptions& options) {
  Call call("cholesky", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const Array factor = call.output("out", call.dtype(), {n, n});
  const Array status = call.status(kNotPositiveDefinite);
  call.run([&](const Execution& execution) {
    // a = uᴴ·u is aᵀ = uᵀ·(uᵀ)ᴴ.
    if (options.upper) return factor_lower(execution, a.transposed(), factor.transposed(), status);
    factor_lower(execution, a, factor, status);
  });
}

const Registration kCholesky(
    cholesky,
    {.name = "cholesky", .inputs = {{"a"}}, .signature = "(n,n)->(n,n)", .can_fail = true},
    Option("upper", &CholeskyOptions::upper));

void cholesky_solve(Caller& caller, const Array& factor, const Array& b,
                    const CholeskyOptions& options) {
  Call call("cholesky_solve", caller, options.context);
  const std::int64_t n = call.square("factor", factor).rows();
  const Array columns = call.right_hand_side("b", b, n, options.vectors);
  const Array x = call.solution("out", n, b, options.vectors);
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) {
    solve_lower(execution, options.upper ? factor.adjoint() : factor, columns, x, status, true);
  });
}

const Registration kCholeskySolve(cholesky_solve,
                                  {.name = "cholesky_solve",
                                   .inputs = {{"factor"}, {"b"}},
                                   .signature = "(n,n),(n,r?)->(n,r?)",
                                   .with_vectors = "(n,n),(n)->(n)",
                                   .can_fail = true},
                                  Option("upper", &CholeskyOptions::upper));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Tensor> cholesky(const View& a, const CholeskyOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::cholesky(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void cholesky_into(const View& a, const MutableView& factor, const MutableView& status,
                   const CholeskyOptions& options) {
  detail::Into outputs(factor, status);
  detail::ops::cholesky(outputs, Array::of(a), options);
}

Result<Tensor> cholesky_solve(const View& factor, const View& b, const CholeskyOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::cholesky_solve(outputs, Array::of(factor), Array::of(b), options);
  return outputs.result(outputs[0]);
}

void cholesky_solve_into(const View& factor, const View& b, const MutableView& x,
                         const MutableView& status, const CholeskyOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::cholesky_solve(outputs, Array::of(factor), Array::of(b), options);
}

}  // namespace matstack
