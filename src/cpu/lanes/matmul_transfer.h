// How the products' operands reach the cache, and the layout that a kernel wants.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/cache_line.h"
#include "cpu/lanes/native.h"
#include "kernels/arena.h"
#include "kernels/operand.h"
#include "matstack/detail/complex.h"
#include "matstack/detail/team.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Asks for `count` runs of `length` scalars.
template <class S>
MATSTACK_INLINE void prefetch_runs(const S* first, std::int64_t pitch, int count, int length) {
  constexpr int kLine = kCacheLine / sizeof(S);
  for (int run = 0; run < count; ++run, first += pitch) {
    for (int k = 0; k < length; k += kLine) __builtin_prefetch(first + k);
    __builtin_prefetch(first + length - 1);
  }
}

/// Prefetches the whole of an operand's next matrix.
template <class T>
class NextMatrix {
 public:
  NextMatrix(const Operand& x, const Grid& grid, bool wanted) : ahead_(x.step(grid.last_axis())) {
    const bool by_rows = x.col_stride == kParts<T> && x.cols > 1;
    const std::int64_t bytes = x.rows * x.cols * static_cast<int>(sizeof(T));
    if (!wanted || ahead_ == 0 || bytes < kLeastBytes || bytes > kMostBytes) return;
    if (grid.count < kCachedBytes / bytes) return;
    if (!by_rows && x.row_stride != kParts<T>) return;
    pitch_ = by_rows ? x.row_stride : x.col_stride;
    count_ = extent(by_rows ? x.rows : x.cols);
    length_ = extent(by_rows ? x.cols : x.rows) * kParts<T>;
    if (pitch_ != length_) return;
    length_ *= count_;
    count_ = 1;
  }

  MATSTACK_INLINE void prefetch(const RealOf<T>* current) const {
    prefetch_runs(current + ahead_, pitch_, count_, length_);
  }

 private:
  /// The processor keeps ahead of smaller matrices, and larger ones would crowd the cache.
  static constexpr std::int64_t kLeastBytes = 512;
  static constexpr std::int64_t kMostBytes = 16 << 10;
  /// A shorter stack is likely to be in the cache already.
  static constexpr std::int64_t kCachedBytes = 1 << 20;

  std::int64_t ahead_;
  std::int64_t pitch_ = 0;
  int count_ = 0;
  int length_ = 0;
};

/// Copies contiguous columns, `pitch` scalars apart, to dense rows. A row must fill a vector, and a
/// column a segment. The last ones overlap their neighbours.
template <class T, int Bytes>
MATSTACK_INLINE void copy_columns_to_rows(RealOf<T>* to, const RealOf<T>* from, std::int64_t pitch,
                                          int rows, int cols) {
  // Each element moves as one scalar, or as a whole segment.
  using Unit = std::conditional_t<sizeof(T) == 4, float, double>;
  constexpr int kDown = 16 / sizeof(T);
  constexpr int kAcross = Bytes / sizeof(T);
  for (int next_j = 0; next_j < cols; next_j += kAcross) {
    const int j = next_j + kAcross < cols ? next_j : cols - kAcross;
    for (int next_i = 0; next_i < rows; next_i += kDown) {
      const int i = next_i + kDown < rows ? next_i : rows - kDown;
      Native<Unit> group[kDown];
      MATSTACK_UNROLL
      for (int k = 0; k < kDown; ++k) {
        Segment<Unit> segments[kSegments];
        MATSTACK_UNROLL
        for (int s = 0; s < kSegments; ++s) {
          const int column = j + (s * kDown + k) % kAcross;
          segments[s] = load_unaligned<Segment<Unit>>(from + column * pitch + i * kParts<T>);
        }
        group[k] = join_segments<Unit>(segments);
      }
      if constexpr (kDown > 1) transpose_segments<Unit>(group);
      MATSTACK_UNROLL
      for (int k = 0; k < kDown; ++k) {
        __builtin_memcpy(to + ((i + k) * cols + j) * kParts<T>, &group[k], kAcross * sizeof(T));
      }
    }
  }
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
