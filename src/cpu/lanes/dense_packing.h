// Transposes between packs and matrices that lie end to end. With no address to find for each lane
// and no tile to walk, it costs a small matrix less than packing.h does.
#pragma once

#include <cstddef>

#include "cpu/lanes/pack.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// A matrix has `length` scalars, which must be at least a segment's.
template <class S>
class DensePacker {
  using V = Pack<S>;
  static constexpr int kGroup = kSegmentLanes<S>;

 public:
  static void pack(void* matrices, std::ptrdiff_t length, char* tile) {
    const S* const run = static_cast<S*>(matrices);
    V* const packs = reinterpret_cast<V*>(tile);
    cover<false>(
        run, length,
        [&](std::ptrdiff_t at) __attribute__((always_inline)) {
          transpose_square<S>(
              [&](int lane) { return load_unaligned<Native<S>>(run + at + lane * length); },
              [&](int i, Native<S> value) { packs[at + i] = value; });
        },
        [&](std::ptrdiff_t at) __attribute__((always_inline)) {
          Native<S> group[kGroup];
          load_transposed<S>(group, [&](int lane) { return run + at + lane * length; });
          MATSTACK_UNROLL
          for (int i = 0; i < kGroup; ++i) packs[at + i] = group[i];
        });
  }

  static void unpack(void* matrices, std::ptrdiff_t length, char* tile) {
    S* const run = static_cast<S*>(matrices);
    const V* const packs = reinterpret_cast<V*>(tile);
    cover<true>(
        run, length,
        [&](std::ptrdiff_t at) __attribute__((always_inline)) {
          transpose_square<S>(
              [&](int i) { return packs[at + i].native; },
              [&](int lane, Native<S> value) { store_unaligned(run + at + lane * length, value); });
        },
        [&](std::ptrdiff_t at) __attribute__((always_inline)) {
          Native<S> group[kGroup];
          MATSTACK_UNROLL
          for (int i = 0; i < kGroup; ++i) group[i] = packs[at + i].native;
          transpose_segments<S>(group);
          MATSTACK_UNROLL
          for (int i = 0; i < kGroup; ++i) {
            Segment<S> segments[kSegments];
            split_segments<S>(group[i], segments);
            MATSTACK_UNROLL
            for (int s = 0; s < kSegments; ++s) {
              store_unaligned(run + at + (s * kGroup + i) * length, segments[s]);
            }
          }
        });
  }

 private:
  /// The last group overlaps the one before it, so that no scalar moves alone.
  template <bool Writes, class Square, class Group>
  MATSTACK_INLINE static void cover(const S* run, std::ptrdiff_t length, Square move_square,
                                    Group move_group) {
    // The interpreter takes two packs at a time, and these are the next two.
    const S* const upcoming = run + 2 * V::kLanes * length;
    const auto prefetch = [&](std::ptrdiff_t at, int packs) __attribute__((always_inline)) {
      MATSTACK_UNROLL
      for (int byte = 0; byte < packs * kVectorBytes; byte += 64) {
        __builtin_prefetch(upcoming + at * V::kLanes + byte / sizeof(S), Writes);
      }
    };
    std::ptrdiff_t at = 0;
    if constexpr (kTransposesSquares) {
      for (; at + V::kLanes <= length; at += V::kLanes) {
        prefetch(at, V::kLanes);
        move_square(at);
      }
    }
    for (; at < length; at += kGroup) {
      at = at + kGroup > length ? length - kGroup : at;
      prefetch(at, kGroup);
      move_group(at);
    }
  }
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
