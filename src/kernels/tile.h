// Views of the on-chip memory that a kernel works in, and the arena that lays it out.
#pragma once

#include <cstdint>

#include "kernels/complex.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class T>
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
struct Tile {
  T* data;
  int rows;
  int cols;
  int row_stride;
  int col_stride;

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
  [[nodiscard]] MATSTACK_INLINE Tile upside_down() const {
    return {data + (rows - 1) * row_stride, rows, cols, -row_stride, col_stride};
  }
  /// Both axes backwards, which turns an upper triangle into a lower one.
  [[nodiscard]] MATSTACK_INLINE Tile reversed() const {
    return upside_down().transposed().upside_down().transposed();
  }
};

/// Hands out one team's memory. Laying a kernel out on a null arena measures what it needs.
class Arena {
 public:
  MATSTACK_INLINE explicit Arena(void* memory = nullptr) : memory_(static_cast<char*>(memory)) {}
  /// Tiles that would end beyond `capacity` go to `overflow` instead.
  MATSTACK_INLINE Arena(void* memory, int capacity, void* overflow)
      : memory_(static_cast<char*>(memory)),
        overflow_(static_cast<char*>(overflow)),
        capacity_(capacity) {}

  template <class T>
  MATSTACK_INLINE VectorView<T> vector(int size, int alignment = alignof(T)) {
    const int start = (used_ + alignment - 1) / alignment * alignment;
    alignment_ = alignment > alignment_ ? alignment : alignment_;
    used_ = start + size * static_cast<int>(sizeof(T));
    return {reinterpret_cast<T*>(memory_ + start), size, 1};
  }

  /// Rows are padded where walking down a column would keep hitting one bank of a GPU's shared
  /// memory, or a few sets of a CPU's cache.
  template <class T>
  MATSTACK_INLINE Tile<T> tile(int rows, int cols) {
    constexpr int kBadMultiple = LaneTraits<RealOf<T>>::lanes == 1 ? 2 : 16;
    const int pitch = cols > 0 && cols % kBadMultiple == 0 ? cols + 1 : cols;
    return tile<T>(rows, cols, pitch, alignof(T));
  }

  template <class T>
  MATSTACK_INLINE Tile<T> tile(int rows, int cols, int pitch, int alignment) {
    const int bytes = rows * pitch * static_cast<int>(sizeof(T));
    if (capacity_ > 0 && used_ + bytes > capacity_) {
      T* const data = reinterpret_cast<T*>(overflow_ + overflow_used_);
      overflow_used_ += (bytes + 255) / 256 * 256;
      return {data, rows, cols, pitch, 1};
    }
    return {vector<T>(rows * pitch, alignment).data, rows, cols, pitch, 1};
  }

  [[nodiscard]] MATSTACK_INLINE int bytes_used() const { return used_; }
  [[nodiscard]] MATSTACK_INLINE int overflow_used() const { return overflow_used_; }
  /// What the memory must be aligned to.
  [[nodiscard]] MATSTACK_INLINE int alignment() const { return alignment_; }

 private:
  char* memory_;
  char* overflow_ = nullptr;
  int capacity_ = 0;
  int used_ = 0;
  int overflow_used_ = 0;
  int alignment_ = 1;
};

/// The extent of a small operand.
MATSTACK_INLINE int extent(std::int64_t size) { return static_cast<int>(size); }

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
