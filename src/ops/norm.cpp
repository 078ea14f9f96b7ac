#include <algorithm>

#include "core/dtype.h"
#include "core/norm_sums.h"
#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "matstack/linalg.h"
#include "ops/batch_parts.h"
#include "ops/callers.h"
#include "ops/spec.h"
#include "ops/steps.h"
#include "ops/tile_limits.h"

namespace matstack {
namespace detail::ops {
namespace {

void sum_elements(const Execution& execution, const Array& a, MatrixNorm ord, const Array& norm) {
  const NormSums sums = sums_for(ord);
  dispatch(execution, [&](Slicer& at) {
    return NormProblem{.a = at(sums.transposes ? a.transposed() : a),
                       .norm = at(norm),
                       .by_columns = ord != MatrixNorm::frobenius,
                       .least = sums.least};
  });
}

void matrix_norm(Caller& caller, const Array& a, const MatrixNormOptions& options) {
  Call call("matrix_norm", caller, options.context);
  call.matrix("a", a);
  const bool of_values = sums_for(options.ord).of_singular_values;
  if (!of_values) require_tile(call, "a", a, a.rows(), a.cols());
  const Array norm =
      call.output("out", real_dtype(call.dtype()), options.keepdims ? Dims{1, 1} : Dims{});
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    if (!of_values) {
      fill_matrices(execution, status, 0);
      return sum_elements(execution, a, options.ord, norm);
    }
    const Array tall = a.rows() < a.cols() ? a.transposed() : a;
    fill_with_values(execution, norm, tall.cols(), [&](const Piece& piece, const Array& values) {
      factor_svd(execution, piece.matrices(tall), {}, values, {}, piece.matrices(status));
      sum_elements(execution, values, options.ord, piece.matrices(norm));
    });
  });
}

const Registration kMatrixNorm(matrix_norm,
                               {.name = "matrix_norm",
                                .inputs = {{"a"}},
                                .signature = "(m,n)->()",
                                .variants = {{"keepdims", true, "(m,n)->(1,1)"}},
                                .can_fail = true},
                               Option("ord", &MatrixNormOptions::ord,
                                      {"fro", "nuc", "1", "-1", "2", "-2", "inf", "-inf"}),
                               Option("keepdims", &MatrixNormOptions::keepdims));

}  // namespace
}  // namespace detail::ops

using detail::Array;

Result<Tensor> matrix_norm(const View& a, const MatrixNormOptions& options) {
  detail::Allocating outputs(options.context);
  detail::ops::matrix_norm(outputs, Array::of(a), options);
  return outputs.result(outputs[0]);
}

void matrix_norm_into(const View& a, const MutableView& norm, const MutableView& status,
                      const MatrixNormOptions& options) {
  detail::Into outputs(norm, status);
  detail::ops::matrix_norm(outputs, Array::of(a), options);
}

}  // namespace matstack
