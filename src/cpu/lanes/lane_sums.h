// Sums across the lanes of several vectors at once, with which dot products end.
#pragma once

#include "cpu/lanes/native.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Lane k of the result is the sum of group[k]. Neighbours are added first, so that the diagonal of
/// a·aᴴ comes out exactly real.
template <class S>
MATSTACK_INLINE Segment<S> lane_sums(Native<S> (&group)[kSegmentLanes<S>]) {
  transpose_segments<S>(group);
  Native<S> partial = group[0] + group[1];
  if constexpr (kSegmentLanes<S> == 4) partial += group[2] + group[3];
  if constexpr (kSegments == 4) partial += exchange_lanes<2 * kSegmentLanes<S>>(partial);
  Segment<S> segments[kSegments];
  split_segments<S>(partial, segments);
  if constexpr (kSegments > 1) segments[0] += segments[1];
  return segments[0];
}

/// Sets totals[k] to the sum of `vector(k)`.
template <class S, int Count, class VectorOf>
MATSTACK_INLINE void lane_sums(S (&totals)[Count], VectorOf vector) {
  constexpr int kGroup = kSegmentLanes<S>;
  MATSTACK_UNROLL
  for (int start = 0; start < Count; start += kGroup) {
    Native<S> group[kGroup];
    MATSTACK_UNROLL
    for (int k = 0; k < kGroup; ++k) group[k] = start + k < Count ? vector(start + k) : Native<S>{};
    const Segment<S> sums = lane_sums<S>(group);
    MATSTACK_UNROLL
    for (int k = 0; k < kGroup; ++k) {
      if (start + k < Count) totals[start + k] = sums[k];
    }
  }
}

/// `even` and `odd` in turn, as for the parts of interleaved complex numbers.
template <class S>
MATSTACK_INLINE Native<S> alternating(S even, S odd) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return Native<S>{(I % 2 == 0 ? even : odd)...};
  }
  (std::make_integer_sequence<int, kVectorBytes / sizeof(S)>{});
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
