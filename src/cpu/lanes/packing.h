// Transposes between matrices in memory and a tile of packs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/lanes/pack.h"
#include "kernels/operand.h"
#include "matstack/detail/tile.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

enum class Direction { pack, unpack };

/// Moves elements of type T between a tile and one matrix for each lane.
template <class T, Direction Way>
class Packer {
 public:
  using V = RealOf<T>;
  using S = ScalarOf<V>;

  /// `ahead` is the distance to the next pack's matrices, which are prefetched on the way.
  MATSTACK_INLINE Packer(S* const (&matrices)[V::kLanes], std::int64_t ahead)
      : matrices_(matrices), ahead_(ahead) {}

  MATSTACK_INLINE void move(Tile<T> tile, const Operand& operand) const {
    std::int64_t row_stride = operand.row_stride;
    std::int64_t col_stride = operand.col_stride;
    if (row_stride == kParts<T> && (col_stride != kParts<T> || tile.cols == 1)) {
      tile = tile.transposed();
      row_stride = col_stride;
      col_stride = kParts<T>;
    }
    if (col_stride == kParts<T> && (!kIsComplex<T> || operand.imag_offset == 1)) {
      return move_rows(tile, row_stride);
    }
    for (int i = 0; i < tile.rows; ++i) {
      for (int j = 0; j < tile.cols; ++j) {
        V* const parts = reinterpret_cast<V*>(&tile(i, j));
        for (int part = 0; part < kParts<T>; ++part) {
          move_scalar(parts[part], i * row_stride + j * col_stride + part * operand.imag_offset);
        }
      }
    }
  }

 private:
  /// Scalars in a segment, and so packs in a group.
  static constexpr int kGroup = kSegmentLanes<S>;

  /// Rows that are contiguous in memory. If they also follow each other, they make one long run.
  MATSTACK_INLINE void move_rows(Tile<T> tile, std::int64_t row_stride) const {
    const bool joined = row_stride == std::int64_t{tile.cols} * kParts<T>;
    const int length = (joined ? tile.rows : 1) * tile.cols * kParts<T>;
    if (joined && tile.rows > 1 && tile.row_stride != tile.cols * tile.col_stride)
      return move_run(Cursor{tile.data, tile.cols, tile}, 0, length);
    for (int run = 0; run < (joined ? 1 : tile.rows); ++run)
      move_run(EvenCursor{&tile(run, 0), tile.col_stride}, run * row_stride, length);
  }

  template <class AnyCursor>
  MATSTACK_INLINE void move_run(AnyCursor cursor, std::int64_t offset, int length) const {
    const std::int64_t end = offset + length;
    const S* upcoming = matrices_[0] + ahead_;
    while (offset + kGroup <= end) {
      // On a long run it pays to reach the start of a cache line first.
      const bool in_step = length < 16 * V::kLanes ||
                           reinterpret_cast<std::uintptr_t>(matrices_[0] + offset) % 64 < 16;
      if (kTransposesSquares && offset + V::kLanes <= end && in_step) {
        prefetch<V::kLanes>(upcoming);
        move_square(cursor, offset);
        offset += V::kLanes;
      } else {
        prefetch<kGroup>(upcoming);
        move_group(cursor, offset);
        offset += kGroup;
      }
    }
    for (; offset < end; offset += kParts<T>) {
      V* const parts = cursor.next();
      for (int part = 0; part < kParts<T>; ++part) move_scalar(parts[part], offset + part);
    }
  }

  /// As much of the next pack as `Packs` packs hold, if its matrices are contiguous too.
  template <int Packs>
  MATSTACK_INLINE static void prefetch(const S*& upcoming) {
    MATSTACK_UNROLL
    for (int byte = 0; byte < Packs * kVectorBytes; byte += 64) {
      __builtin_prefetch(upcoming + byte / sizeof(S), Way == Direction::unpack);
    }
    upcoming += Packs * V::kLanes;
  }

  /// Walks a tile in row-major order.
  struct Cursor {
    T* position;
    int left_in_row;
    Tile<T> tile;

    MATSTACK_INLINE V* next() {
      T* const current = position;
      const bool wraps = --left_in_row == 0;
      position += wraps ? tile.row_stride - (tile.cols - 1) * tile.col_stride : tile.col_stride;
      left_in_row = wraps ? tile.cols : left_in_row;
      return reinterpret_cast<V*>(current);
    }
  };

  /// The same, where the elements are evenly spaced.
  struct EvenCursor {
    T* position;
    std::ptrdiff_t stride;

    MATSTACK_INLINE V* next() {
      position += stride;
      return reinterpret_cast<V*>(position - stride);
    }
  };

  template <class AnyCursor>
  MATSTACK_INLINE void move_square(AnyCursor& cursor, std::int64_t offset) const {
    V* pack = nullptr;
    const auto next = [&](int i) { return pack = i % kParts<T> == 0 ? cursor.next() : pack + 1; };
    if constexpr (Way == Direction::pack) {
      transpose_square<S>(
          [&](int lane) { return load_unaligned<Native<S>>(matrices_[lane] + offset); },
          [&](int i, Native<S> value) { *next(i) = value; });
    } else {
      Native<S> values[V::kLanes];
      MATSTACK_UNROLL
      for (int i = 0; i < V::kLanes; ++i) values[i] = next(i)->native;
      transpose_square<S>(
          [&](int i) { return values[i]; },
          [&](int lane, Native<S> value) { store_unaligned(matrices_[lane] + offset, value); });
    }
  }

  template <class AnyCursor>
  MATSTACK_INLINE void move_group(AnyCursor& cursor, std::int64_t offset) const {
    V* packs[kGroup];
    MATSTACK_UNROLL
    for (int i = 0; i < kGroup; ++i)
      packs[i] = i % kParts<T> == 0 ? cursor.next() : packs[i - 1] + 1;
    Native<S> group[kGroup];
    if constexpr (Way == Direction::pack) {
      load_transposed<S>(group, [&](int lane) { return matrices_[lane] + offset; });
      MATSTACK_UNROLL
      for (int i = 0; i < kGroup; ++i) *packs[i] = group[i];
    } else {
      MATSTACK_UNROLL
      for (int i = 0; i < kGroup; ++i) group[i] = packs[i]->native;
      transpose_segments<S>(group);
      MATSTACK_UNROLL
      for (int i = 0; i < kGroup; ++i) {
        Segment<S> segments[kSegments];
        split_segments<S>(group[i], segments);
        MATSTACK_UNROLL
        for (int s = 0; s < kSegments; ++s) {
          store_unaligned(matrices_[s * kGroup + i] + offset, segments[s]);
        }
      }
    }
  }

  MATSTACK_INLINE void move_scalar(V& pack, std::int64_t offset) const {
    [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
      if constexpr (Way == Direction::pack) {
        pack = Native<S>{matrices_[Lane][offset]...};
      } else {
        ((matrices_[Lane][offset] = pack[Lane]), ...);
      }
    }
    (std::make_integer_sequence<int, V::kLanes>{});
  }

  S* const (&matrices_)[V::kLanes];
  std::int64_t ahead_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
