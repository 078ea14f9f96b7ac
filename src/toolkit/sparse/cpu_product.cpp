// Sparse × dense on the CPU: layouts and threads, round the kernels of panel_kernels.h.
//
// Each element of the product is summed by one thread, in an order that the count of threads does
// not affect.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/cache_line.h"
#include "core/dtype.h"
#include "core/scratch.h"
#include "cpu/parallel.h"
#include "toolkit/sparse/panel_kernels.h"
#include "toolkit/sparse/parts.h"
#include "toolkit/sparse/products.h"

namespace matstack::detail::toolkit {
namespace {

/// Rows that go through every panel together, while their entries are in the cache.
constexpr std::int64_t kTileRows = 64;
/// Dense matrices that have to be copied go a few columns at a time, in rounds. These limit each
/// row of the copy, and its whole size, unless the sparse matrix is larger still.
constexpr std::int64_t kStagedRowBytes = 128;
constexpr std::int64_t kStagedBytes = 8 << 20;
/// The cost of passing over an entry that belongs to another thread.
constexpr double kScanNanoseconds = 1;

bool has_contiguous_rows(const Array& matrix) {
  return !matrix.conjugate && (matrix.cols() == 1 || matrix.strides[1] == parts_of(matrix.dtype));
}

/// By tiles, since one side is usually the transpose of the other.
template <class R, int Parts>
void copy_by_tiles(const Execution& execution, const Array& from, const Array& to) {
  constexpr std::int64_t kRows = 32;
  const auto copy_rows = [&](std::int64_t begin, std::int64_t end, void*) {
    const std::int64_t from_step = from.strides[0];
    const std::int64_t to_step = to.strides[0];
    const bool conjugate = from.conjugate;
    for (std::int64_t first = begin; first < end; first += kRows) {
      const std::int64_t rows = std::min(kRows, end - first);
      for (std::int64_t j = 0; j < to.cols(); ++j) {
        const R* source =
            static_cast<const R*>(from.data) + first * from_step + j * from.strides[1];
        R* target = static_cast<R*>(to.data) + first * to_step + j * to.strides[1];
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < rows; ++i) {
          target[i * to_step] = source[i * from_step];
          if constexpr (Parts == 2) {
            const R imag = source[i * from_step + 1];
            target[i * to_step + 1] = conjugate ? -imag : imag;
          }
        }
      }
    }
  };
  const double cost = 0.5 * static_cast<double>(to.cols());
  cpu::parallel_for(execution, {.items = to.rows(), .nanoseconds_per_item = cost}, copy_rows);
}

/// A product whose dense matrices have contiguous rows.
template <class R>
class RowProduct {
 public:
  RowProduct(const SparseProduct& problem, const Array& dense, const Array& product)
      : sparse_(CompressedRows<R>::of(problem.sparse)),
        is_complex_(is_complex(dense.dtype)),
        transpose_(problem.transpose),
        whole_{.rows = sparse_.rows,
               .starts = sparse_.offsets,
               .ends = sparse_.offsets + 1,
               .columns = sparse_.columns,
               .values = sparse_.values,
               .conjugate = problem.conjugate,
               .dense = static_cast<const R*>(dense.data),
               .dense_stride = dense.strides[0],
               .product = static_cast<R*>(product.data),
               .product_stride = product.strides[0],
               .width = dense.cols() * parts_of(dense.dtype)},
        first_kernel_(kernel_from(0)) {}

  void run(const Execution& execution) const {
    const double entry_cost = 0.7 + static_cast<double>(whole_.width * sizeof(R)) / 128;
    const double cost = static_cast<double>(entries() + 2 * sparse_.rows) * entry_cost;
    if (!transpose_) {
      cpu::parallel_for(
          execution, {.items = sparse_.rows, .nanoseconds_per_item = cost / sparse_.rows},
          [&](std::int64_t begin, std::int64_t end, void*) { all_entries(begin, end); });
      return;
    }
    // Any sparse row may add to any row of the product, so threads share out the latter. Each must
    // scan all the entries, and more of them help only while that is the smaller cost.
    const auto shares = static_cast<std::int64_t>(
        std::clamp<double>(entry_cost / kScanNanoseconds, 1, cpu::thread_budget(execution)));
    cpu::parallel_for(execution, {.items = shares, .nanoseconds_per_item = cost / shares},
                      [&](std::int64_t begin, std::int64_t end, void*) {
                        transposed_share(first_column(begin, shares), first_column(end, shares));
                      });
  }

 private:
  [[nodiscard]] std::int64_t entries() const { return sparse_.offsets[sparse_.rows]; }

  /// Shares get about as many entries each, judged from a sample.
  [[nodiscard]] std::int64_t first_column(std::int64_t share, std::int64_t shares) const {
    if (share == 0) return 0;
    if (share == shares) return sparse_.cols;
    constexpr std::int64_t kSamples = 127;
    std::array<std::int64_t, kSamples> sample;
    for (std::int64_t k = 0; k < kSamples; ++k)
      sample[k] = sparse_.columns[k * entries() / kSamples];
    const auto quantile = sample.begin() + share * kSamples / shares;
    std::nth_element(sample.begin(), quantile, sample.end());
    return *quantile;
  }

  [[nodiscard]] PanelKernel<R> kernel_from(std::int64_t done) const {
    return next_panel_kernel<R>(is_complex_, transpose_, whole_.width, whole_.width - done);
  }

  void all_entries(std::int64_t begin, std::int64_t end) const {
    const std::int64_t tile = first_kernel_.width == whole_.width ? end - begin : kTileRows;
    for (std::int64_t first = begin; first < end; first += tile) {
      each_panel(first, std::min(tile, end - first), whole_.starts + first, whole_.ends + first);
    }
  }

  /// Computes the product's rows from `low` up to `high`.
  void transposed_share(std::int64_t low, std::int64_t high) const {
    if (low == high) return;
    if (high - low == sparse_.cols && whole_.width * sizeof(R) < kCacheLine) {
      clear_rows(low, high);
      return all_entries(0, sparse_.rows);
    }
    // Wide rows are cleared just before their first use, which for a banded matrix saves a pass
    // through memory.
    std::int64_t cleared = low;
    std::array<std::int64_t, kTileRows> starts;
    std::array<std::int64_t, kTileRows> ends;
    for (std::int64_t first = 0; first < sparse_.rows; first += kTileRows) {
      const std::int64_t rows = std::min(kTileRows, sparse_.rows - first);
      std::int64_t reach = cleared;
      for (std::int64_t i = 0; i < rows; ++i) {
        starts[i] = first_entry_from(first + i, low);
        ends[i] = first_entry_from(first + i, high);
        if (reach < high && starts[i] < ends[i])
          reach = std::max(reach, sparse_.columns[ends[i] - 1] + 1);
      }
      clear_rows(std::exchange(cleared, reach), reach);
      each_panel(first, rows, starts.data(), ends.data());
    }
    clear_rows(cleared, high);
  }

  void clear_rows(std::int64_t low, std::int64_t high) const {
    if (whole_.product_stride == whole_.width) {
      std::fill_n(whole_.product + low * whole_.width, (high - low) * whole_.width, R(0));
      return;
    }
    for (std::int64_t row = low; row < high; ++row) {
      std::fill_n(whole_.product + row * whole_.product_stride, whole_.width, R(0));
    }
  }

  [[nodiscard]] std::int64_t first_entry_from(std::int64_t row, std::int64_t column) const {
    if (column == 0) return whole_.starts[row];
    if (column == sparse_.cols) return whole_.ends[row];
    // A binary search would wait for memory at each step.
    return whole_.starts[row] + std::count_if(sparse_.columns + whole_.starts[row],
                                              sparse_.columns + whole_.ends[row],
                                              [&](std::int64_t other) { return other < column; });
  }

  void each_panel(std::int64_t first_row, std::int64_t rows, const std::int64_t* starts,
                  const std::int64_t* ends) const {
    Panel<R> panel = whole_;
    panel.rows = rows;
    panel.starts = starts;
    panel.ends = ends;
    if (transpose_) {
      panel.dense += first_row * panel.dense_stride;
    } else {
      panel.product += first_row * panel.product_stride;
    }
    for (std::int64_t done = 0; done < whole_.width; done += panel.width) {
      const PanelKernel<R> kernel = done == 0 ? first_kernel_ : kernel_from(done);
      panel.width = kernel.width;
      kernel.run(panel);
      panel.dense += panel.width;
      panel.product += panel.width;
    }
  }

  CompressedRows<R> sparse_;
  bool is_complex_;
  bool transpose_;
  Panel<R> whole_;
  PanelKernel<R> first_kernel_;
};

std::int64_t columns_per_round(const SparseMatrix& sparse, std::int64_t staged_rows) {
  const auto element = static_cast<std::int64_t>(size_of(sparse.dtype()));
  const std::int64_t bytes = std::max(kStagedBytes, sparse.nonzeros() * (element + 8));
  const std::int64_t row_bytes = std::clamp(bytes / staged_rows, element, kStagedRowBytes);
  return std::bit_floor(static_cast<std::uint64_t>(row_bytes / element));
}

template <class R>
void multiply(const Execution& execution, const SparseProduct& problem) {
  const Array& dense = problem.dense;
  const Array& product = problem.product;
  const std::int64_t dense_rows = has_contiguous_rows(dense) ? 0 : dense.rows();
  const std::int64_t product_rows = has_contiguous_rows(product) ? 0 : product.rows();
  const std::int64_t staged_rows = dense_rows + product_rows;
  if (staged_rows == 0) return RowProduct<R>(problem, dense, product).run(execution);

  const auto copy = is_complex(dense.dtype) ? copy_by_tiles<R, 2> : copy_by_tiles<R, 1>;
  const std::int64_t round = std::min(dense.cols(), columns_per_round(problem.sparse, staged_rows));
  const Scratch scratch(dense.dtype, {staged_rows, round}, execution);
  for (std::int64_t first = 0; first < dense.cols(); first += round) {
    const std::int64_t count = std::min(round, dense.cols() - first);
    const Array from = dense.columns(first, count);
    const Array to = product.columns(first, count);
    const Array staged = scratch.array().columns(0, count);
    const Array input = has_contiguous_rows(from) ? from : staged.narrowed(0, 0, dense_rows);
    const Array output =
        has_contiguous_rows(to) ? to : staged.narrowed(0, dense_rows, product_rows);
    if (input.data != from.data) copy(execution, from, input);
    RowProduct<R>(problem, input, output).run(execution);
    if (output.data != to.data) copy(execution, output, to);
  }
}

}  // namespace

void multiply_on_cpu(const Execution& execution, const SparseProduct& problem) {
  if (real_dtype(problem.dense.dtype) == DType::float32) return multiply<float>(execution, problem);
  multiply<double>(execution, problem);
}

}  // namespace matstack::detail::toolkit
