// Work on one row of a sparse matrix, written once for both devices. for_each_row runs a step.
#pragma once

#include <cstdint>

#include "matstack/detail/complex.h"
#include "toolkit/sparse/parts.h"

namespace matstack::detail::toolkit {

/// Writes the row's number for each of its entries.
struct NumberEntries {
  const std::int64_t* offsets;
  std::int64_t* rows;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    for (std::int64_t at = offsets[row]; at < offsets[row + 1]; ++at) rows[at] = row;
  }
};

/// Of a row whose columns are sorted, but may repeat.
struct CountColumns {
  const std::int64_t* offsets;
  const std::int64_t* columns;
  std::int64_t* counts;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    std::int64_t count = 0;
    for (std::int64_t at = offsets[row]; at < offsets[row + 1]; ++at) {
      if (at == offsets[row] || columns[at] != columns[at - 1]) ++count;
    }
    counts[row] = count;
  }
};

/// The entries of a matrix whose offsets are already known.
template <class T>
struct NewEntries {
  const std::int64_t* offsets;
  std::int64_t* columns;
  T* values;

  static NewEntries of(const SparseMatrix& a) {
    return {a.row_offsets().data<std::int64_t>(), a.column_indices().data<std::int64_t>(),
            elements_of<T>(a.values())};
  }
};

template <class T>
struct SumDuplicates {
  CompressedRows<T> from;
  NewEntries<T> to;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    std::int64_t last = to.offsets[row] - 1;
    for (std::int64_t at = from.offsets[row]; at < from.offsets[row + 1]; ++at) {
      if (at == from.offsets[row] || from.columns[at] != from.columns[at - 1]) {
        to.columns[++last] = from.columns[at];
        to.values[last] = from.values[at];
      } else {
        to.values[last] = to.values[last] + from.values[at];
      }
    }
  }
};

template <class T>
struct CountNonzeros {
  const T* dense;
  std::int64_t cols;
  std::int64_t* counts;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    std::int64_t count = 0;
    for (std::int64_t col = 0; col < cols; ++col) count += is_zero(dense[row * cols + col]) ? 0 : 1;
    counts[row] = count;
  }
};

template <class T>
struct CompressRow {
  const T* dense;
  std::int64_t cols;
  NewEntries<T> to;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    std::int64_t next = to.offsets[row];
    for (std::int64_t col = 0; col < cols; ++col) {
      const T value = dense[row * cols + col];
      if (is_zero(value)) continue;
      to.columns[next] = col;
      to.values[next++] = value;
    }
  }
};

/// Into a dense matrix of zeros.
template <class T>
struct ExpandRow {
  CompressedRows<T> from;
  T* dense;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    for (std::int64_t at = from.offsets[row]; at < from.offsets[row + 1]; ++at) {
      dense[row * from.cols + from.columns[at]] = from.values[at];
    }
  }
};

/// In double precision, like the toolkit's other sums.
template <class T>
struct SumRow {
  CompressedRows<T> from;
  T* sums;

  MATSTACK_INLINE void operator()(std::int64_t row) const {
    double re = 0;
    double im = 0;
    for (std::int64_t at = from.offsets[row]; at < from.offsets[row + 1]; ++at) {
      re += detail::real(from.values[at]);
      im += detail::imag(from.values[at]);
    }
    if constexpr (kIsComplex<T>) {
      sums[row] = T(static_cast<RealOf<T>>(re), static_cast<RealOf<T>>(im));
    } else {
      sums[row] = static_cast<T>(re);
    }
  }
};

}  // namespace matstack::detail::toolkit
