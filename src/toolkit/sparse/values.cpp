// Sums of a sparse matrix's values, and other values on its pattern.
#include "core/visit.h"
#include "matstack/toolkit/elementwise.h"
#include "matstack/toolkit/indexing.h"
#include "matstack/toolkit/making.h"
#include "toolkit/engines.h"
#include "toolkit/sparse/entries.h"
#include "toolkit/sparse/for_each_row.h"
#include "toolkit/sparse/row_steps.h"

namespace matstack {
namespace {

using namespace detail;
using namespace detail::toolkit;

/// Each entry times the factor that `indices` picks for it.
SparseMatrix scaled(const SparseMatrix& a, const View& factors, const View& indices,
                    const Context& context) {
  const Tensor values = gather(factors, indices, {context});
  multiply_into(a.values(), values, values, {context});
  return SparseAccess::with_pattern(a, values);
}

}  // namespace

SparseMatrix with_values(const SparseMatrix& pattern, const View& values,
                         const SparseOptions& options) {
  SparseRequest request("with_values", pattern.device(), options.context);
  const Array array = request.input("values", values, kFloating);
  request.require_shape("values", array, {pattern.nonzeros()});
  return SparseAccess::with_pattern(pattern, converted(request, array, array.dtype));
}

Tensor row_sums(const SparseMatrix& a, const SparseOptions& options) {
  const SparseRequest request("row_sums", a.device(), options.context);
  Tensor sums = request.make(a.dtype(), {a.rows()});
  visit_floating(a.dtype(), [&]<class T>(std::type_identity<T>) {
    for_each_row(request.execution(), a.rows(), a.nonzeros(),
                 SumRow<T>{CompressedRows<T>::of(a), elements_of<T>(sums)});
  });
  return sums;
}

Tensor column_sums(const SparseMatrix& a, const SparseOptions& options) {
  const SparseRequest request("column_sums", a.device(), options.context);
  const DType wide = is_complex(a.dtype()) ? DType::complex128 : DType::float64;
  const Tensor sums = request.make(wide, {a.cols()});
  assign(sums, 0, {options.context});
  const Tensor values =
      wide == a.dtype() ? a.values() : converted(request, Array::of(a.values()), wide);
  scatter_add(sums, a.column_indices(), values, {options.context});
  return converted(request, Array::of(sums), a.dtype());
}

SparseMatrix scale_rows(const SparseMatrix& a, const View& factors, const SparseOptions& options) {
  SparseRequest request("scale_rows", a.device(), options.context);
  request.require_shape("factors", request.operand("factors", factors, a.dtype()), {a.rows()});
  return scaled(a, factors, row_of_each_entry(request, a), options.context);
}

SparseMatrix scale_columns(const SparseMatrix& a, const View& factors,
                           const SparseOptions& options) {
  SparseRequest request("scale_columns", a.device(), options.context);
  request.require_shape("factors", request.operand("factors", factors, a.dtype()), {a.cols()});
  return scaled(a, factors, a.column_indices(), options.context);
}

}  // namespace matstack
