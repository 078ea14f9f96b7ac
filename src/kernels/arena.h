// Lays out the on-chip memory that a kernel works in.
#pragma once

#include <cstdint>

#include "matstack/detail/tile.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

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
    const std::int64_t bytes = std::int64_t{rows * pitch} * static_cast<int>(sizeof(T));
    if (capacity_ > 0 && used_ + bytes > capacity_) {
      T* const data = reinterpret_cast<T*>(overflow_ + overflow_used_);
      overflow_used_ += (bytes + 255) / 256 * 256;
      return {data, rows, cols, pitch, 1};
    }
    return {vector<T>(rows * pitch, alignment).data, rows, cols, pitch, 1};
  }

  /// A vector that may be too long for the chip, and so overflows as a tile does.
  template <class T>
  MATSTACK_INLINE VectorView<T> line(int size) {
    return tile<T>(1, size, size, alignof(T)).row(0);
  }

  [[nodiscard]] MATSTACK_INLINE int bytes_used() const { return used_; }
  [[nodiscard]] MATSTACK_INLINE std::int64_t overflow_used() const { return overflow_used_; }
  /// What the memory must be aligned to.
  [[nodiscard]] MATSTACK_INLINE int alignment() const { return alignment_; }

 private:
  char* memory_;
  char* overflow_ = nullptr;
  int capacity_ = 0;
  int used_ = 0;
  std::int64_t overflow_used_ = 0;
  int alignment_ = 1;
};

/// The extent of a small operand.
MATSTACK_INLINE int extent(std::int64_t size) { return static_cast<int>(size); }

/// Room for equalise_rows() on a matrix of order n. Its first row gets the rows' exponents.
template <class V>
MATSTACK_INLINE Tile<V> equilibration_work(Arena& arena, int n) {
  return {arena.vector<V>(2 * n).data, 2, n, n, 1};
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
