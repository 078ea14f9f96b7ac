#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/callers.h"
#include "ops/column_blocks.h"
#include "ops/spec.h"
#include "ops/steps.h"

namespace matstack {
namespace detail::ops {

void solve_triangle(const Execution& execution, const Array& triangle, const Array& b,
                    const Array& x, const Array& status, bool upper, bool unit_diagonal) {
  dispatch_column_blocks(execution, triangle, b, [&](const ColumnBlocks& at) {
    return TriangularSolveProblem{.a = at.shared(triangle),
                                  .b = at.split(b),
                                  .x = at.split(x),
                                  .status = at.once(status),
                                  .upper = upper,
                                  .unit_diagonal = unit_diagonal};
  });
}

namespace {

void solve_triangular(Caller& caller, const Array& a, const Array& b,
                      const SolveTriangularOptions& options) {
  Call call("solve_triangular", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  // x·a = b is aᵀ·xᵀ = bᵀ, and a vector is its own transpose.
  const bool transpose = !options.left && b.rank() > 1 && !options.vectors;
  const Array given =
      transpose ? call.matrix("b", b) : call.right_hand_side("b", b, n, options.vectors);
  if (transpose && b.cols() != n) call.reject_shape("b", b, "(..., k, " + std::to_string(n) + ")");
  const Array result = call.solution("out", given.rows(), b, options.vectors);
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) {
    solve_triangle(execution, options.left ? a : a.transposed(),
                   transpose ? given.transposed() : given, transpose ? result.transposed() : result,
                   status, options.upper == options.left, options.unit_diagonal);
  });
}

const Registration kSolveTriangular(solve_triangular,
                                    {.name = "solve_triangular",
                                     .inputs = {{"a"}, {"b"}},
                                     .signature = "(n,n),(n,r?)->(n,r?)",
                                     .variants = {{"left", false, "(n,n),(r?,n)->(r?,n)"}},
                                     .with_vectors = "(n,n),(n)->(n)",
                                     .can_fail = true},
                                    Option("upper", &SolveTriangularOptions::upper),
                                    Option("left", &SolveTriangularOptions::left),
                                    Option("unit_diagonal",
                                           &SolveTriangularOptions::unit_diagonal));

void inv_triangular(Caller& caller, const Array& a, const InvTriangularOptions& options) {
  Call call("inv_triangular", caller, options.context);
  const std::int64_t n = call.square("a", a).rows();
  const Array inverse = call.output("out", call.dtype(), {n, n});
  const Array status = call.status(kSingular);
  call.run([&](const Execution& execution) {
    dispatch(execution, [&](Slicer& at) {
      return TriangularSolveProblem{.a = at(a),
                                    .b = {},
                                    .x = at(inverse),
                                    .status = at(status),
                                    .upper = options.upper,
                                    .unit_diagonal = options.unit_diagonal};
    });
  });
}

const Registration kInvTriangular(
    inv_triangular,
    {.name = "inv_triangular", .inputs = {{"a"}}, .signature = "(n,n)->(n,n)", .can_fail = true},
    Option("upper", &InvTriangularOptions::upper),
    Option("unit_diagonal", &InvTriangularOptions::unit_diagonal));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Tensor> solve_triangular(const View& a, const View& b,
                                const SolveTriangularOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::solve_triangular(outputs, Array::of(a), Array::of(b), options);
  return outputs.result(outputs[0]);
}

void solve_triangular_into(const View& a, const View& b, const MutableView& x,
                           const MutableView& status, const SolveTriangularOptions& options) {
  detail::Into outputs(x, status);
  detail::ops::solve_triangular(outputs, Array::of(a), Array::of(b), options);
}

Result<Tensor> inv_triangular(const View& a, const InvTriangularOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::inv_triangular(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void inv_triangular_into(const View& a, const MutableView& inverse, const MutableView& status,
                         const InvTriangularOptions& options) {
  detail::Into outputs(inverse, status);
  detail::ops::inv_triangular(outputs, Array::of(a), options);
}

}  // namespace matstack
