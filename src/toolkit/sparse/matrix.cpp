// SparseMatrix's constructors.
#include <string>
#include <utility>
#include <vector>

#include "toolkit/engines.h"
#include "toolkit/sparse/parts.h"
#include "toolkit/sparse/sparse_request.h"

namespace matstack {
namespace {

using namespace detail::toolkit;
using detail::Array;
using Indices = std::vector<std::int64_t>;

void check_offsets(const SparseRequest& request, const Indices& offsets, std::int64_t entries) {
  const std::int64_t last = std::ssize(offsets) - 1;
  if (offsets[0] != 0) request.reject_element("row_offsets", 0, offsets[0], "0");
  for (std::int64_t i = 1; i <= last; ++i) {
    if (offsets[i] < offsets[i - 1]) {
      request.reject_element("row_offsets", i, offsets[i],
                             "at least the " + std::to_string(offsets[i - 1]) + " before it");
    }
  }
  if (offsets[last] != entries) {
    request.reject_element("row_offsets", last, offsets[last],
                           std::to_string(entries) + ", the count of values");
  }
}

void check_columns_ascend(const SparseRequest& request, const Indices& offsets,
                          const Indices& columns) {
  for (std::int64_t row = 0; row + 1 < std::ssize(offsets); ++row) {
    for (std::int64_t at = offsets[row] + 1; at < offsets[row + 1]; ++at) {
      if (columns[at] <= columns[at - 1]) {
        request.reject_element("column_indices", at, columns[at],
                               "more than the " + std::to_string(columns[at - 1]) +
                                   " before it in row " + std::to_string(row) +
                                   ". sparse_from_triplets takes any order, and duplicates");
      }
    }
  }
}

SparseMatrix checked(const View& row_offsets, const View& column_indices, const View& values,
                     std::int64_t rows, std::int64_t cols, const Context& context) {
  SparseRequest request("SparseMatrix", values.device(), context);
  request.require_extent("rows", rows);
  request.require_extent("cols", cols);
  const Array entries = request.input("values", values, kFloating);
  request.require_rank("values", entries, 1);
  request.require_shape("column_indices", Array::of(column_indices), values.shape());
  Tensor offsets = request.indices("row_offsets", row_offsets);
  if (offsets.size() - 1 != rows) {
    request.reject_shape("row_offsets", Array::of(offsets),
                         "one element more than the " + std::to_string(rows) + " rows");
  }
  Tensor columns = request.indices_below("column_indices", column_indices, cols);
  request.naming_function([&] {
    const Indices host_offsets = offsets.to_vector<std::int64_t>();
    check_offsets(request, host_offsets, values.size());
    check_columns_ascend(request, host_offsets, columns.to_vector<std::int64_t>());
  });
  return SparseAccess::adopt(std::move(offsets), std::move(columns),
                             converted(request, entries, values.dtype()), cols);
}

}  // namespace

SparseMatrix::SparseMatrix(const View& row_offsets, const View& column_indices, const View& values,
                           std::int64_t rows, std::int64_t cols, const Context& context)
    : SparseMatrix(checked(row_offsets, column_indices, values, rows, cols, context)) {}

SparseMatrix::SparseMatrix(const SparseMatrix& source, Device device, const Context& context)
    : SparseMatrix(Tensor(source.row_offsets_, device, context),
                   Tensor(source.column_indices_, device, context),
                   Tensor(source.values_, device, context), source.cols_) {}

SparseMatrix::SparseMatrix(Tensor row_offsets, Tensor column_indices, Tensor values,
                           std::int64_t cols)
    : row_offsets_(std::move(row_offsets)),
      column_indices_(std::move(column_indices)),
      values_(std::move(values)),
      cols_(cols) {}

}  // namespace matstack
