// Sparse matrices from other forms, and back.
#include <utility>

#include "core/visit.h"
#include "matstack/toolkit/making.h"
#include "matstack/toolkit/scans.h"
#include "matstack/toolkit/shaping.h"
#include "toolkit/sparse/entries.h"
#include "toolkit/sparse/for_each_row.h"
#include "toolkit/sparse/plain_array.h"
#include "toolkit/sparse/row_steps.h"

namespace matstack {
namespace {

using namespace detail;
using namespace detail::toolkit;

/// A matrix with counts[i + 1] uninitialised entries in row i. counts[0] is 0.
SparseMatrix with_row_lengths(const SparseRequest& request, const Tensor& counts, DType dtype,
                              std::int64_t cols) {
  Tensor offsets = cumulative_sum(counts, {request.context()});
  const auto entries = item<std::int64_t>(at(offsets, 0, -1), {request.context()});
  return SparseAccess::adopt(std::move(offsets), request.make(DType::int64, {entries}),
                             request.make(dtype, {entries}), cols);
}

SparseMatrix sum_duplicates(const SparseRequest& request, const SparseMatrix& sorted) {
  const Tensor counts = request.make_offsets(sorted.rows());
  for_each_row(
      request.execution(), sorted.rows(), sorted.nonzeros(),
      CountColumns{sorted.row_offsets().data<std::int64_t>(),
                   sorted.column_indices().data<std::int64_t>(), counts.data<std::int64_t>() + 1});
  SparseMatrix merged = with_row_lengths(request, counts, sorted.dtype(), sorted.cols());
  if (merged.nonzeros() == sorted.nonzeros()) return sorted;
  visit_floating(sorted.dtype(), [&]<class T>(std::type_identity<T>) {
    for_each_row(request.execution(), sorted.rows(), sorted.nonzeros(),
                 SumDuplicates<T>{CompressedRows<T>::of(sorted), NewEntries<T>::of(merged)});
  });
  return merged;
}

}  // namespace

SparseMatrix sparse_from_triplets(const View& row_indices, const View& column_indices,
                                  const View& values, std::int64_t rows, std::int64_t cols,
                                  const SparseOptions& options) {
  SparseRequest request("sparse_from_triplets", values.device(), options.context);
  request.require_extent("rows", rows);
  request.require_extent("cols", cols);
  request.require_rank("values", request.input("values", values, kFloating), 1);
  request.require_shape("row_indices", Array::of(row_indices), values.shape());
  request.require_shape("column_indices", Array::of(column_indices), values.shape());
  const Tensor row_of = request.indices_below("row_indices", row_indices, rows);
  const Tensor column_of = request.indices_below("column_indices", column_indices, cols);
  const PlainArray value_of(request, values);
  return sum_duplicates(request,
                        sort_entries(request, {row_of, column_of, value_of.view(), rows, cols}));
}

SparseMatrix sparse_from_dense(const View& matrix, const SparseOptions& options) {
  SparseRequest request("sparse_from_dense", matrix.device(), options.context);
  request.require_rank("matrix", request.input("matrix", matrix, kFloating), 2);
  const std::int64_t rows = matrix.shape()[0];
  const std::int64_t cols = matrix.shape()[1];
  const PlainArray plain(request, matrix);
  const Tensor counts = request.make_offsets(rows);
  return visit_floating(matrix.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* const dense = elements_of<T>(plain.view());
    for_each_row(request.execution(), rows, matrix.size(),
                 CountNonzeros<T>{dense, cols, counts.data<std::int64_t>() + 1});
    SparseMatrix result = with_row_lengths(request, counts, matrix.dtype(), cols);
    for_each_row(request.execution(), rows, matrix.size(),
                 CompressRow<T>{dense, cols, NewEntries<T>::of(result)});
    return result;
  });
}

SparseMatrix one_hot(const View& indices, std::int64_t cols, const OneHotOptions& options) {
  SparseRequest request("one_hot", indices.device(), options.context);
  request.require_extent("cols", cols);
  request.require_kind("the result", options.dtype, kFloating);
  Tensor columns = request.indices_below("indices", indices, cols);
  const std::int64_t rows = columns.size();
  return SparseAccess::adopt(
      arange(rows + 1, {options.context, DType::int64, indices.device()}), std::move(columns),
      ones({rows}, {options.context, options.dtype, indices.device()}), cols);
}

Tensor to_dense(const SparseMatrix& a, const SparseOptions& options) {
  const SparseRequest request("to_dense", a.device(), options.context);
  Tensor dense = request.make(a.dtype(), {a.rows(), a.cols()});
  assign(dense, 0, {options.context});
  visit_floating(a.dtype(), [&]<class T>(std::type_identity<T>) {
    for_each_row(request.execution(), a.rows(), a.nonzeros(),
                 ExpandRow<T>{CompressedRows<T>::of(a), elements_of<T>(dense)});
  });
  return dense;
}

SparseMatrix transpose(const SparseMatrix& a, const SparseOptions& options) {
  const SparseRequest request("transpose", a.device(), options.context);
  const Tensor rows = row_of_each_entry(request, a);
  return sort_entries(request, {a.column_indices(), rows, a.values(), a.cols(), a.rows()});
}

}  // namespace matstack
