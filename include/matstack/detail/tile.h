// Views of the on-chip memory that a kernel works in.
#pragma once

#include "matstack/detail/complex.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// An extent that is known only at run time.
inline constexpr int kDynamic = -1;

template <class T, int Rows = kDynamic, int Cols = kDynamic>
struct Tile;

template <class T>
struct VectorView {
  T* data;
  int size;
  int stride;

  MATSTACK_INLINE T& operator[](int i) const { return data[i * stride]; }
  [[nodiscard]] MATSTACK_INLINE VectorView head(int count) const { return {data, count, stride}; }
  [[nodiscard]] MATSTACK_INLINE VectorView from(int first) const {
    return {data + first * stride, size - first, stride};
  }
  [[nodiscard]] MATSTACK_INLINE Tile<T> as_column() const { return {data, size, 1, stride, 1}; }
};

template <class T>
struct Tile<T, kDynamic, kDynamic> {
  T* data;
  int rows;
  int cols;
  int row_stride;
  int col_stride;

  Tile() = default;
  MATSTACK_INLINE Tile(T* first, int row_count, int col_count, int row_step, int col_step)
      : data(first), rows(row_count), cols(col_count), row_stride(row_step), col_stride(col_step) {}
#if !defined(__CUDA_ARCH__)
  /// A trivial copy would be passed in wide moves, and a CPU stalls on a load that spans several
  /// recent stores. That took half of the smallest kernels' time.
  // NOLINTNEXTLINE(modernize-use-equals-default)
  MATSTACK_INLINE Tile(const Tile& other)
      : Tile(other.data, other.rows, other.cols, other.row_stride, other.col_stride) {}
  Tile& operator=(const Tile&) = default;
#endif

  MATSTACK_INLINE T& operator()(int i, int j) const {
    return data[i * row_stride + j * col_stride];
  }
  MATSTACK_INLINE void set(int i, int j, T value) const { (*this)(i, j) = value; }
  [[nodiscard]] MATSTACK_INLINE VectorView<T> row(int i) const {
    return {data + i * row_stride, cols, col_stride};
  }
  [[nodiscard]] MATSTACK_INLINE VectorView<T> col(int j) const {
    return {data + j * col_stride, rows, row_stride};
  }
  [[nodiscard]] MATSTACK_INLINE VectorView<T> diagonal() const {
    return {data, rows < cols ? rows : cols, row_stride + col_stride};
  }
  /// The top left corner.
  [[nodiscard]] MATSTACK_INLINE Tile head(int row_count, int col_count) const {
    return {data, row_count, col_count, row_stride, col_stride};
  }
  /// Everything from element (i, j) on.
  [[nodiscard]] MATSTACK_INLINE Tile from(int i, int j) const {
    return {data + i * row_stride + j * col_stride, rows - i, cols - j, row_stride, col_stride};
  }
  [[nodiscard]] MATSTACK_INLINE Tile transposed() const {
    return {data, cols, rows, col_stride, row_stride};
  }
  [[nodiscard]] MATSTACK_INLINE Tile transposed_if(bool wanted) const {
    return wanted ? transposed() : *this;
  }
  [[nodiscard]] MATSTACK_INLINE Tile upside_down() const {
    return {data + (rows - 1) * row_stride, rows, cols, -row_stride, col_stride};
  }
  /// Both axes backwards, which turns an upper triangle into a lower one.
  [[nodiscard]] MATSTACK_INLINE Tile reversed() const {
    return upside_down().transposed().upside_down().transposed();
  }
};

/// A tile of constant extents, with contiguous rows. An algorithm that is given one unrolls its
/// loops and indexes only by constants, so that a GPU thread can hold it in registers. That suits
/// the smallest sizes alone. Its parts are ordinary tiles.
template <class T, int Rows, int Cols>
struct Tile : Tile<T> {
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;

  MATSTACK_INLINE explicit Tile(T* first, int pitch = Cols)
      : Tile<T>{first, Rows, Cols, pitch, 1} {}
  /// Of a tile that has these extents.
  MATSTACK_INLINE explicit Tile(Tile<T> same) : Tile(same.data, same.row_stride) {}
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
