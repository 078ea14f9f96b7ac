#include "toolkit/sparse/entries.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/visit.h"
#include "cpu/parallel.h"
#include "matstack/toolkit/indexing.h"
#include "matstack/toolkit/scans.h"
#include "matstack/toolkit/shaping.h"
#include "toolkit/sparse/for_each_row.h"
#include "toolkit/sparse/row_steps.h"

namespace matstack::detail::toolkit {
namespace {

/// A counting sort, which leaves each row's entries in the order given. The offsets start as zeros.
template <class T>
void group_by_row(const Triplets& from, const SparseMatrix& to) {
  const auto* const row_of = from.row_indices.data<std::int64_t>();
  const auto* const column_of = from.column_indices.data<std::int64_t>();
  const T* const value_of = elements_of<T>(from.values);
  auto* const offsets = to.row_offsets().data<std::int64_t>();
  auto* const columns = to.column_indices().data<std::int64_t>();
  T* const values = elements_of<T>(to.values());
  const std::int64_t count = to.nonzeros();

  for (std::int64_t entry = 0; entry < count; ++entry) ++offsets[row_of[entry]];
  std::partial_sum(offsets, offsets + from.rows + 1, offsets);
  // Each row fills from its end, which brings its offset down to its start.
  for (std::int64_t entry = count - 1; entry >= 0; --entry) {
    const std::int64_t at = --offsets[row_of[entry]];
    columns[at] = column_of[entry];
    values[at] = value_of[entry];
  }
}

template <class T>
void sort_each_row(const Execution& execution, const SparseMatrix& a) {
  const auto* const offsets = a.row_offsets().data<std::int64_t>();
  auto* const columns = a.column_indices().data<std::int64_t>();
  T* const values = elements_of<T>(a.values());
  const auto sort_rows = [&](std::int64_t begin, std::int64_t end, void*) {
    std::vector<std::pair<std::int64_t, std::int64_t>> columns_and_places;
    std::vector<T> unsorted;
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t first = offsets[row];
      const std::int64_t count = offsets[row + 1] - first;
      if (std::is_sorted(columns + first, columns + first + count)) continue;
      unsorted.assign(values + first, values + first + count);
      columns_and_places.resize(count);
      for (std::int64_t k = 0; k < count; ++k) columns_and_places[k] = {columns[first + k], k};
      std::ranges::sort(columns_and_places);
      for (std::int64_t k = 0; k < count; ++k) {
        columns[first + k] = columns_and_places[k].first;
        values[first + k] = unsorted[columns_and_places[k].second];
      }
    }
  };
  const double cost =
      3 + 10 * static_cast<double>(a.nonzeros()) / static_cast<double>(a.rows() + 1);
  cpu::parallel_for(execution, {.items = a.rows(), .nanoseconds_per_item = cost}, sort_rows);
}

SparseMatrix sort_on_cpu(const SparseRequest& request, const Triplets& triplets) {
  const View& values = triplets.values;
  SparseMatrix sorted = SparseAccess::adopt(
      request.make_offsets(triplets.rows), request.make(DType::int64, values.shape()),
      request.make(values.dtype(), values.shape()), triplets.cols);
  visit_floating(values.dtype(), [&]<class T>(std::type_identity<T>) {
    group_by_row<T>(triplets, sorted);
    request.naming_function([&] { sort_each_row<T>(request.execution(), sorted); });
  });
  return sorted;
}

/// Sorts twice, since one key made of the row and the column could overflow.
SparseMatrix sort_on_gpu(const SparseRequest& request, const Triplets& triplets) {
  const Context& context = request.context();
  const Tensor counts = request.make_offsets(triplets.rows);
  scatter_add(slice(counts, 0, {.start = 1}), triplets.row_indices, 1, {context});
  const Tensor by_column = argsort(triplets.column_indices, {context});
  const Tensor by_row = argsort(gather(triplets.row_indices, by_column, {context}), {context});
  const Tensor order = gather(by_column, by_row, {context});
  return SparseAccess::adopt(cumulative_sum(counts, {context}),
                             gather(triplets.column_indices, order, {context}),
                             gather(triplets.values, order, {context}), triplets.cols);
}

}  // namespace

SparseMatrix sort_entries(const SparseRequest& request, const Triplets& triplets) {
  return request.execution().device.is_cuda() ? sort_on_gpu(request, triplets)
                                              : sort_on_cpu(request, triplets);
}

Tensor row_of_each_entry(const SparseRequest& request, const SparseMatrix& a) {
  Tensor rows = request.make(DType::int64, {a.nonzeros()});
  for_each_row(request.execution(), a.rows(), a.nonzeros(),
               NumberEntries{a.row_offsets().data<std::int64_t>(), rows.data<std::int64_t>()});
  return rows;
}

}  // namespace matstack::detail::toolkit
