#include <algorithm>

#include "core/dtype.h"
#include "core/scratch.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/column_blocks.h"
#include "ops/spec.h"
#include "ops/steps.h"
#include "ops/tile_limits.h"

namespace matstack {
namespace detail::ops {
namespace {

constexpr const char* kNeedsPivoting = "is singular or needs pivoting, with a zero at pivot";

/// The outputs of one factorisation. Those that are not wanted stay absent.
struct LuOutputs {
  Array lu{};
  Array pivots{};
  Array row_exponents{};
  Array det{};
  Array sign{};
  Array logabsdet{};
  Array status{};
};

void factor(const Execution& execution, const Array& a, const LuOutputs& outputs, bool pivot) {
  dispatch(execution, [&](Slicer& at) {
    return LuFactorProblem{.a = at(a),
                           .lu = at(outputs.lu),
                           .pivots = at(outputs.pivots),
                           .row_exponents = at(outputs.row_exponents),
                           .det = at(outputs.det),
                           .sign = at(outputs.sign),
                           .logabsdet = at(outputs.logabsdet),
                           .status = at(outputs.status),
                           .pivot = pivot};
  });
}

void substitute(const Execution& execution, const LuOutputs& factors, const Array& b,
                const Array& x, const Array& status, bool adjoint) {
  dispatch_column_blocks(execution, factors.lu, b, [&](const ColumnBlocks& at) {
    return LuSolveProblem{.lu = at.shared(factors.lu),
                          .pivots = at.shared(factors.pivots),
                          .row_exponents = at.shared(factors.row_exponents),
                          .b = at.split(b),
                          .x = at.split(x),
                          .status = at.once(status),
                          .adjoint = adjoint};
  });
}

void factor_once_and_solve(const Execution& execution, const Array& a, const Array& b,
                           const Array& x, const Array& status, bool pivot) {
  const Array distinct = a.distinct_matrices();
  const Scratch lu(a.dtype, distinct.shape, execution);
  const Scratch pivots(DType::int32, distinct, a.rows(), 1, execution);
  const Scratch exponents(real_dtype(a.dtype), distinct, a.rows(), 1, execution);
  const LuOutputs factors{
      .lu = lu.array(), .pivots = pivots.array(), .row_exponents = exponents.array()};
  factor(execution, distinct, factors, pivot);
  substitute(execution, factors, b, x, status, false);
}

}  // namespace

void invert(const Execution& execution, const Array& a, const Array& inverse, const Array& status) {
  dispatch(execution, [&](Slicer& at) {
    return SolveProblem{.a = at(a), .b = {}, .x = at(inverse), .status = at(status), .pivot = true};
  });
}

namespace {

void solve(Caller& caller, const Array& a, const Array& b, const SolveOptions& options) {
  Call call("solve", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const Array columns = call.right_hand_side("b", b, n, options.vectors);
  const Array x = call.solution("out", n, b, options.vectors);
  const char* const zero_pivot = options.pivot ? kSingular : kNeedsPivoting;
  const Array status = call.status(options.positive_definite ? kNotPositiveDefinite : zero_pivot);
  call.run([&](const Execution& execution) {
    if (options.positive_definite) return solve_positive_definite(execution, a, columns, x, status);
    if (worth_factoring_once(a, x)) {
      return factor_once_and_solve(execution, a, columns, x, status, options.pivot);
    }
    dispatch_column_blocks(execution, a, columns, [&](const ColumnBlocks& at) {
      return SolveProblem{.a = at.shared(a),
                          .b = at.split(columns),
                          .x = at.split(x),
                          .status = at.once(status),
                          .pivot = options.pivot};
    });
  });
}

const Registration kSolve(solve,
                          {.name = "solve",
                           .inputs = {{"a"}, {"b"}},
                           .signature = "(n,n),(n,r?)->(n,r?)",
                           .with_vectors = "(n,n),(n)->(n)",
                           .can_fail = true},
                          Option("pivot", &SolveOptions::pivot),
                          Option("positive_definite", &SolveOptions::positive_definite));

void inv(Caller& caller, const Array& a, const InvOptions& options) {
  Call call("inv", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const Array inverse = call.output("out", call.dtype(), {n, n});
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) { invert(execution, a, inverse, status); });
}

const Registration kInv(
    inv, {.name = "inv", .inputs = {{"a"}}, .signature = "(n,n)->(n,n)", .can_fail = true});

void det(Caller& caller, const Array& a, const DetOptions& options) {
  Call call("det", caller, options.context);
  call.square("a", a);
  const LuOutputs outputs{.det = call.output("out", call.dtype(), {}, IfEmpty::identity)};
  call.run([&](const Execution& execution) { factor(execution, a, outputs, true); });
}

const Registration kDet(det, {.name = "det", .inputs = {{"a"}}, .signature = "(n,n)->()"});

void slogdet(Caller& caller, const Array& a, const DetOptions& options) {
  Call call("slogdet", caller, options.context);
  call.square("a", a);
  const LuOutputs outputs{.sign = call.output("sign", call.dtype(), {}, IfEmpty::identity),
                          .logabsdet = call.output("logabsdet", real_dtype(call.dtype()), {})};
  call.run([&](const Execution& execution) { factor(execution, a, outputs, true); });
}

const Registration kSlogdet(slogdet,
                            {.name = "slogdet", .inputs = {{"a"}}, .signature = "(n,n)->(),()"});

void lu_factor(Caller& caller, const Array& a, const LuFactorOptions& options) {
  Call call("lu_factor", caller, options.context);
  const std::int64_t m = call.matrix("a", a).rows();
  const std::int64_t n = a.cols();
  if (m != n) {
    require_tile(call, "a", a, m, n);
    require_exact_indices(call, "a", a, m);
  }
  const LuOutputs outputs{.lu = call.output("lu", call.dtype(), {m, n}),
                          .pivots = call.output("pivots", DType::int32, {std::min(m, n)}),
                          .status = call.status(options.pivot ? kSingular : kNeedsPivoting)};
  call.run([&](const Execution& execution) {
    if (m == n) return factor(execution, a, outputs, options.pivot);
    dispatch(execution, [&](Slicer& at) {
      return OblongLuProblem{.a = at(a),
                             .lu = at(outputs.lu),
                             .pivots = at(outputs.pivots),
                             .status = at(outputs.status),
                             .pivot = options.pivot};
    });
  });
}

const Registration kLuFactor(
    lu_factor,
    {.name = "lu_factor", .inputs = {{"a"}}, .signature = "(m,n)->(m,n),(k)", .can_fail = true},
    Option("pivot", &LuFactorOptions::pivot));

void lu_solve(Caller& caller, const Array& lu, const Array& pivots, const Array& b,
              const LuSolveOptions& options) {
  Call call("lu_solve", caller, options.context);
  const std::int64_t n = call.square("lu", lu).rows();
  const Array swaps = call.companion("pivots", pivots, DType::int32, {n});
  const Array columns = call.right_hand_side("b", b, n, options.vectors);
  const Array x = call.solution("out", n, b, options.vectors);
  const Array status =
      call.status("is singular, or has a row index (counted from 0) out of range, at pivot");
  call.run([&](const Execution& execution) {
    substitute(execution, {.lu = lu, .pivots = swaps}, columns, x, status, options.adjoint);
  });
}

const Registration kLuSolve(lu_solve,
                            {.name = "lu_solve",
                             .inputs = {{"lu"}, {"pivots", Kind::indices}, {"b"}},
                             .signature = "(n,n),(n),(n,r?)->(n,r?)",
                             .with_vectors = "(n,n),(n),(n)->(n)",
                             .can_fail = true},
                            Option("adjoint", &LuSolveOptions::adjoint));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Tensor> solve(const View& a, const View& b, const SolveOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::solve(outputs, Array::of(a), Array::of(b), options);
  return outputs.result(outputs[0]);
}

void solve_into(const View& a, const View& b, const MutableView& x, const MutableView& status,
                const SolveOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::solve(outputs, Array::of(a), Array::of(b), options);
}

Result<Tensor> inv(const View& a, const InvOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::inv(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void inv_into(const View& a, const MutableView& inverse, const MutableView& status,
              const InvOptions& options) {
  detail::Into outputs(inverse, status);
  detail::ops::inv(outputs, Array::of(a), options);
}

Tensor det(const View& a, const DetOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::det(outputs, Array::of(a), options);
  return outputs[0];
}

void det_into(const View& a, const MutableView& determinant, const DetOptions& options) {
  detail::Into outputs(determinant);
  detail::ops::det(outputs, Array::of(a), options);
}

Slogdet slogdet(const View& a, const DetOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::slogdet(outputs, Array::of(a), options);
  return {outputs[0], outputs[1]};
}

void slogdet_into(const View& a, const MutableView& sign, const MutableView& logabsdet,
                  const DetOptions& options) {
  detail::Into outputs(sign, logabsdet);
  detail::ops::slogdet(outputs, Array::of(a), options);
}

Result<Lu> lu_factor(const View& a, const LuFactorOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::lu_factor(outputs, Array::of(a), options);
  return outputs.result(Lu{outputs[0], outputs[1]});
}

void lu_factor_into(const View& a, const MutableView& lu, const MutableView& pivots,
                    const MutableView& status, const LuFactorOptions& options) {
  detail::Into outputs(lu, pivots, status);
  detail::ops::lu_factor(outputs, Array::of(a), options);
}

Result<Tensor> lu_solve(const View& lu, const View& pivots, const View& b,
                        const LuSolveOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::lu_solve(outputs, Array::of(lu), Array::of(pivots), Array::of(b), options);
  return outputs.result(outputs[0]);
}

void lu_solve_into(const View& lu, const View& pivots, const View& b, const MutableView& x,
                   const MutableView& status, const LuSolveOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::lu_solve(outputs, Array::of(lu), Array::of(pivots), Array::of(b), options);
}

}  // namespace matstack
