#include "toolkit/files/forms.h"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/dtype.h"
#include "core/visit.h"
#include "matstack/toolkit/making.h"

namespace matstack::detail::toolkit {
namespace {

std::string place_of_entry(std::int64_t row, std::int64_t col) {
  return "entry " + to_string(Dims{row + 1, col + 1});
}

void add_exactly(std::int64_t& sum, const Entries& entries, std::size_t i) {
  if (__builtin_add_overflow(sum, entries.values.data<std::int64_t>()[i], &sum)) {
    fail(place_of_entry(entries.rows[i], entries.cols[i]), "the sum of its values overflows int64");
  }
}

Tensor as_floating(const Tensor& values, const ReadOptions& options) {
  if (is_floating(values.dtype())) return values;
  require_within_limit(values.shape(), sizeof(double), options, "as float64");
  return cast(values, DType::float64, {.context = options.context});
}

template <class Real>
std::int64_t count_nonzeros(const Tensor& matrix) {
  const int parts = parts_of(matrix.dtype());
  const auto* scalars = static_cast<const Real*>(matrix.raw_data());
  std::int64_t count = 0;
  for (std::int64_t left = matrix.size(); left > 0; --left, scalars += parts) {
    if (scalars[0] != 0 || scalars[parts - 1] != 0) ++count;
  }
  return count;
}

SparseMatrix without_zeros(const Tensor& matrix, const ReadOptions& options) {
  require_exact_in_float64(matrix, [cols = matrix.shape()[1]](std::int64_t i) {
    return place_of_entry(i / cols, i % cols);
  });
  const Tensor values = as_floating(matrix, options);
  const bool is_single = real_dtype(values.dtype()) == DType::float32;
  const std::int64_t count =
      is_single ? count_nonzeros<float>(values) : count_nonzeros<double>(values);
  require_within_limit({count}, sizeof(std::int64_t) + size_of(values.dtype()), options,
                       "as sparse entries");
  return sparse_from_dense(values, {.context = options.context});
}

SparseMatrix by_rows(const Entries& entries, const ReadOptions& options) {
  require_exact_in_float64(entries.values, [&](std::int64_t i) {
    return place_of_entry(entries.rows[i], entries.cols[i]);
  });
  const Dims& count = entries.values.shape();
  return sparse_from_triplets(View(entries.rows.data(), count), View(entries.cols.data(), count),
                              as_floating(entries.values, options), entries.shape[0],
                              entries.shape[1], {.context = options.context});
}

}  // namespace

Tensor filled_in(const Entries& entries, const ReadOptions& options) {
  const DType dtype = entries.values.dtype();
  require_within_limit(entries.shape, size_of(dtype), options, "as a dense array");
  Tensor dense = zeros(entries.shape, {.context = options.context, .dtype = dtype});
  visit(dtype, [&]<class T>(std::type_identity<T>) {
    const auto* const values = static_cast<const T*>(entries.values.raw_data());
    auto* const elements = static_cast<T*>(dense.raw_data());
    for (std::size_t i = 0; i < entries.rows.size(); ++i) {
      T& element = elements[entries.rows[i] * entries.shape[1] + entries.cols[i]];
      if constexpr (std::is_same_v<T, std::int64_t>) {
        add_exactly(element, entries, i);
      } else {
        element = element + values[i];
      }
    }
  });
  return dense;
}

SparseMatrix compressed(const Stored& stored, const ReadOptions& options) {
  const auto* const entries = std::get_if<Entries>(&stored);
  const Dims& shape = entries != nullptr ? entries->shape : std::get<Tensor>(stored).shape();
  if (shape.size() != 2) fail("shape " + to_string(shape), "a sparse matrix must have 2 axes");
  require_within_limit({shape[0]}, sizeof(std::int64_t), options, "the rows' offsets");
  if (entries == nullptr) return without_zeros(std::get<Tensor>(stored), options);
  if (entries->values.dtype() == DType::int64) return by_rows(merged_integers(*entries), options);
  return by_rows(*entries, options);
}

Entries merged_integers(const Entries& entries) {
  const auto position = [&](std::size_t i) { return std::pair(entries.rows[i], entries.cols[i]); };
  std::vector<std::size_t> order(entries.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, position);

  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> cols;
  std::vector<std::int64_t> sums;
  for (const std::size_t i : order) {
    if (sums.empty() || position(i) != std::pair(rows.back(), cols.back())) {
      rows.push_back(entries.rows[i]);
      cols.push_back(entries.cols[i]);
      sums.push_back(0);
    }
    add_exactly(sums.back(), entries, i);
  }
  return {entries.shape, std::move(rows), std::move(cols),
          host_copy(View(sums.data(), {std::ssize(sums)}), {})};
}

}  // namespace matstack::detail::toolkit
