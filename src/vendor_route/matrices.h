// Column-major matrices as LAPACK, cuBLAS and cuSOLVER want them, and ways to name parts of them.
#pragma once

#include <cstdint>

#include "kernels/arena.h"
#include "matstack/detail/tile.h"

namespace matstack::detail::vendor_route {

using Index = std::int64_t;

enum class Part { all, lower, upper, strictly_lower, strictly_upper };

/// The same elements of each matrix in a chunk.
struct Region {
  Index rows;
  Index cols;
  Part part = Part::all;

  [[nodiscard]] MATSTACK_INLINE Index first_row(Index j) const {
    if (part == Part::lower) return j;
    return part == Part::strictly_lower ? j + 1 : 0;
  }

  [[nodiscard]] MATSTACK_INLINE Index end_row(Index j) const {
    if (j >= rows) return rows;
    if (part == Part::upper) return j + 1;
    return part == Part::strictly_upper ? j : rows;
  }
};

/// The default filter of Vendor::for_each.
struct EveryColumn {
  MATSTACK_INLINE bool operator()(Index /*k*/, Index /*j*/) const { return true; }
};

/// A chunk's matrices in strided-batched form. A stride of 0 gives all of them the same one.
template <class T>
struct Matrices {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index ld = 0;
  Index stride = 0;

  /// Element (i, j) of matrix k.
  MATSTACK_INLINE T& operator()(Index k, Index i = 0, Index j = 0) const {
    return data[k * stride + i + j * ld];
  }

  [[nodiscard]] MATSTACK_INLINE bool present() const { return data != nullptr; }
  [[nodiscard]] Region region(Part part = Part::all) const { return {rows, cols, part}; }
  [[nodiscard]] Matrices first_columns(Index count) const {
    return {data, rows, count, ld, stride};
  }
  [[nodiscard]] Matrices first_rows(Index count) const { return {data, count, cols, ld, stride}; }
  /// Matrix k, for the algorithms of kernels/. It must have fewer than 2³¹ elements.
  [[nodiscard]] MATSTACK_INLINE Tile<T> tile(Index k) const {
    return {data + k * stride, extent(rows), extent(cols), 1, extent(ld)};
  }
  /// A column, seen as a row.
  [[nodiscard]] Matrices as_row() const { return {data, 1, rows, 1, stride}; }
  [[nodiscard]] Matrices diagonal() const {
    return {data, 1, rows < cols ? rows : cols, ld + 1, stride};
  }
  /// The first column, wherever any column is asked for.
  [[nodiscard]] Matrices repeated_column() const { return {data, rows, cols, 0, stride}; }
};

/// One of `all`, of any size, as matstack/detail/equilibration.h takes it.
template <class T>
struct OneMatrix {
  MATSTACK_INLINE OneMatrix(Matrices<T> all, Index k)
      : data(&all(k)), ld(all.ld), rows(extent(all.rows)), cols(all.cols) {}

  MATSTACK_INLINE T operator()(Index i, Index j) const { return data[i + j * ld]; }
  MATSTACK_INLINE void set(Index i, Index j, T value) const { data[i + j * ld] = value; }

  T* data;
  Index ld;
  int rows;
  Index cols;
};

/// Matrices without their type, so that the vendor calls are compiled once for all four.
struct AnyMatrices {
  void* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index ld = 0;
  Index stride = 0;
  Index element_bytes = 0;

  AnyMatrices() = default;
  template <class T>
  AnyMatrices(const Matrices<T>& typed)
      : data(typed.data),
        rows(typed.rows),
        cols(typed.cols),
        ld(typed.ld),
        stride(typed.stride),
        element_bytes(sizeof(T)) {}

  [[nodiscard]] bool present() const { return data != nullptr; }

  [[nodiscard]] MATSTACK_INLINE void* at(Index k, Index i = 0, Index j = 0) const {
    return static_cast<char*>(data) + (k * stride + i + j * ld) * element_bytes;
  }

  [[nodiscard]] AnyMatrices block(Index i, Index j, Index height, Index width) const {
    AnyMatrices result = *this;
    result.data = at(0, i, j);
    result.rows = height;
    result.cols = width;
    return result;
  }
};

enum class Op { none, transpose, adjoint };
enum class Side { left, right };

/// The part of a matrix that a triangular solve reads.
struct Triangle {
  bool upper;
  bool unit_diagonal = false;
};

inline constexpr Triangle kLower{.upper = false};
inline constexpr Triangle kUnitLower{.upper = false, .unit_diagonal = true};
inline constexpr Triangle kUpper{.upper = true};

/// The extreme sizes among the real and imaginary parts in a region.
template <class Real>
struct Magnitudes {
  /// NaN if the region holds one.
  Real largest = 0;
  /// Zeros do not count.
  Real smallest = Limits<Real>::infinity;
};

}  // namespace matstack::detail::vendor_route
