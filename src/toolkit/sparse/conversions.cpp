// Sparse matrices from other forms, and back.
#include <numeric>
#include <utility>

#include "core/dispatch.h"
#include "core/visit.h"
#include "toolkit/sparse/for_each_row.h"
#include "toolkit/sparse/plain_array.h"
#include "toolkit/sparse/row_steps.h"
#include "toolkit/sparse/sort_entries.h"

namespace matstack {
namespace {

using namespace detail;
using namespace detail::toolkit;

/// A matrix with counts[i] uninitialised entries in row i.
SparseMatrix with_row_lengths(const SparseCall& call, const Tensor& counts, DType dtype,
                              std::int64_t cols) {
  std::vector<std::int64_t> offsets = counts.to_vector<std::int64_t>();
  offsets.insert(offsets.begin(), 0);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const std::int64_t entries = offsets.back();
  return SparseAccess::adopt(call.copy_of(View(offsets.data(), {std::ssize(offsets)})),
                             call.allocate(DType::int64, {entries}),
                             call.allocate(dtype, {entries}), cols);
}

SparseMatrix sum_duplicates(const SparseCall& call, const SparseMatrix& sorted) {
  const Tensor counts = call.allocate(DType::int64, {sorted.rows()});
  for_each_row(
      call.execution(), sorted.rows(), sorted.nonzeros(),
      CountColumns{sorted.row_offsets().data<std::int64_t>(),
                   sorted.column_indices().data<std::int64_t>(), counts.data<std::int64_t>()});
  SparseMatrix merged = with_row_lengths(call, counts, sorted.dtype(), sorted.cols());
  if (merged.nonzeros() == sorted.nonzeros()) return sorted;
  visit_floating(sorted.dtype(), [&]<class T>(std::type_identity<T>) {
    for_each_row(call.execution(), sorted.rows(), sorted.nonzeros(),
                 SumDuplicates<T>{CompressedRows<T>::of(sorted), NewEntries<T>::of(merged)});
  });
  return merged;
}

Tensor row_of_each_entry(const SparseCall& call, const SparseMatrix& a) {
  Tensor rows = call.allocate(DType::int64, {a.nonzeros()});
  for_each_row(call.execution(), a.rows(), a.nonzeros(),
               NumberEntries{a.row_offsets().data<std::int64_t>(), rows.data<std::int64_t>()});
  return rows;
}

}  // namespace

SparseMatrix sparse_from_triplets(const View& row_indices, const View& column_indices,
                                  const View& values, std::int64_t rows, std::int64_t cols,
                                  const SparseOptions& options) {
  const SparseCall call("sparse_from_triplets", values.device(), options.context);
  call.require_extent("rows", rows);
  call.require_extent("cols", cols);
  call.require_floating("values", values);
  call.require_rank("values", values, 1);
  call.require_shape("row_indices", row_indices, values.shape());
  call.require_shape("column_indices", column_indices, values.shape());
  const Tensor row_of = call.indices_below("row_indices", row_indices, rows);
  const Tensor column_of = call.indices_below("column_indices", column_indices, cols);
  const PlainArray value_of(values, call.execution());
  return sum_duplicates(call, sort_entries(call, {row_of, column_of, value_of.view(), rows, cols}));
}

SparseMatrix sparse_from_dense(const View& matrix, const SparseOptions& options) {
  const SparseCall call("sparse_from_dense", matrix.device(), options.context);
  call.require_floating("matrix", matrix);
  call.require_rank("matrix", matrix, 2);
  const std::int64_t rows = matrix.shape()[0];
  const std::int64_t cols = matrix.shape()[1];
  const PlainArray plain(matrix, call.execution());
  const Tensor counts = call.allocate(DType::int64, {rows});
  return visit_floating(matrix.dtype(), [&]<class T>(std::type_identity<T>) {
    const T* const dense = elements_of<T>(plain.view());
    for_each_row(call.execution(), rows, matrix.size(),
                 CountNonzeros<T>{dense, cols, counts.data<std::int64_t>()});
    SparseMatrix result = with_row_lengths(call, counts, matrix.dtype(), cols);
    for_each_row(call.execution(), rows, matrix.size(),
                 CompressRow<T>{dense, cols, NewEntries<T>::of(result)});
    return result;
  });
}

Tensor to_dense(const SparseMatrix& a, const SparseOptions& options) {
  const SparseCall call("to_dense", a.device(), options.context);
  Tensor dense = call.allocate(a.dtype(), {a.rows(), a.cols()});
  fill_matrices(call.execution(), Array::of(dense), 0);
  visit_floating(a.dtype(), [&]<class T>(std::type_identity<T>) {
    for_each_row(call.execution(), a.rows(), a.nonzeros(),
                 ExpandRow<T>{CompressedRows<T>::of(a), elements_of<T>(dense)});
  });
  return dense;
}

SparseMatrix transpose(const SparseMatrix& a, const SparseOptions& options) {
  const SparseCall call("transpose", a.device(), options.context);
  const Tensor rows = row_of_each_entry(call, a);
  return sort_entries(call, {a.column_indices(), rows, a.values(), a.cols(), a.rows()});
}

}  // namespace matstack
