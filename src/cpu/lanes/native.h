// The few vector operations that GCC's and Clang's vector extensions do not cover.
//
// Everything under lanes/ is compiled once per instruction set. It must not instantiate anything
// from outside MATSTACK_TARGET that is not inlined: the linker might keep this copy for everyone.
#pragma once

#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include "matstack/detail/scalar.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

template <class S, int Bytes>
struct VectorType {
  using type [[gnu::vector_size(Bytes)]] = S;
};
template <class S, int Bytes = kVectorBytes>
using Native = typename VectorType<S, Bytes>::type;

/// A register is made of 16-byte segments. Shuffles within them are cheap on every processor.
inline constexpr int kSegments = kVectorBytes / 16;
template <class S>
using Segment = Native<S, 16>;
template <class S>
inline constexpr int kSegmentLanes = 16 / sizeof(S);

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

template <class Vector, class S>
MATSTACK_INLINE Vector load_unaligned(const S* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}

template <class Vector, class S>
MATSTACK_INLINE void store_unaligned(S* to, Vector value) {
  __builtin_memcpy(to, &value, sizeof(value));
}

template <class S>
MATSTACK_INLINE Native<S> join_segments(const Segment<S> (&parts)[kSegments]) {
#if defined(__AVX512F__)
  __m512 whole = _mm512_castps128_ps512(bit_cast<__m128>(parts[0]));
  whole = _mm512_insertf32x4(whole, bit_cast<__m128>(parts[1]), 1);
  whole = _mm512_insertf32x4(whole, bit_cast<__m128>(parts[2]), 2);
  return bit_cast<Native<S>>(_mm512_insertf32x4(whole, bit_cast<__m128>(parts[3]), 3));
#elif defined(__AVX2__)
  return bit_cast<Native<S>>(
      _mm256_set_m128(bit_cast<__m128>(parts[1]), bit_cast<__m128>(parts[0])));
#else
  return parts[0];
#endif
}

template <class S>
MATSTACK_INLINE void split_segments(Native<S> value, Segment<S> (&parts)[kSegments]) {
#if defined(__AVX512F__)
  // The masked form, because GCC 12 warns of an uninitialised value inside the plain one.
  const auto whole = bit_cast<__m512>(value);
  parts[0] = bit_cast<Segment<S>>(_mm512_maskz_extractf32x4_ps(0xFF, whole, 0));
  parts[1] = bit_cast<Segment<S>>(_mm512_maskz_extractf32x4_ps(0xFF, whole, 1));
  parts[2] = bit_cast<Segment<S>>(_mm512_maskz_extractf32x4_ps(0xFF, whole, 2));
  parts[3] = bit_cast<Segment<S>>(_mm512_maskz_extractf32x4_ps(0xFF, whole, 3));
#elif defined(__AVX2__)
  parts[0] = bit_cast<Segment<S>>(_mm256_castps256_ps128(bit_cast<__m256>(value)));
  parts[1] = bit_cast<Segment<S>>(_mm256_extractf128_ps(bit_cast<__m256>(value), 1));
#else
  parts[0] = value;
#endif
}

/// Picks elements by their position in x followed by y.
template <int... Positions, class Vector>
MATSTACK_INLINE Vector shuffle(Vector x, Vector y) {
#if defined(__clang__)
  return __builtin_shufflevector(x, y, Positions...);
#else
  return __builtin_shuffle(x, y, decltype(x < y){Positions...});
#endif
}

/// Lane i takes lane i ^ Distance.
template <int Distance, class Vector>
MATSTACK_INLINE Vector exchange_lanes(Vector x) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return shuffle<(I ^ Distance)...>(x, x);
  }
  (std::make_integer_sequence<int, sizeof(x) / sizeof(x[0])>{});
}

/// Within each segment, alternates between the low (0) or the high (1) halves of x and y.
template <class S, int Half>
MATSTACK_INLINE Native<S> interleave(Native<S> x, Native<S> y) {
  constexpr int kLanes = kVectorBytes / sizeof(S);
  constexpr int kSpan = kLanes / kSegments;
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return shuffle<(I - I % kSpan + (Half * kSpan + I % kSpan) / 2 + I % 2 * kLanes)...>(x, y);
  }
  (std::make_integer_sequence<int, kLanes>{});
}

/// Transposes the square that each segment position forms across the group.
template <class S>
MATSTACK_INLINE void transpose_segments(Native<S> (&group)[kSegmentLanes<S>]) {
  constexpr int kGroup = kSegmentLanes<S>;
  MATSTACK_UNROLL
  for (int round = 1; round < kGroup; round *= 2) {
    Native<S> mixed[kGroup];
    MATSTACK_UNROLL
    for (int i = 0; i < kGroup / 2; ++i) {
      mixed[2 * i] = interleave<S, 0>(group[i], group[i + kGroup / 2]);
      mixed[2 * i + 1] = interleave<S, 1>(group[i], group[i + kGroup / 2]);
    }
    MATSTACK_UNROLL
    for (int i = 0; i < kGroup; ++i) group[i] = mixed[i];
  }
}

/// Sets lane l of group[k] to address_of(l)[k].
template <class S, class AddressOf>
MATSTACK_INLINE void load_transposed(Native<S> (&group)[kSegmentLanes<S>], AddressOf address_of) {
  MATSTACK_UNROLL
  for (int i = 0; i < kSegmentLanes<S>; ++i) {
    Segment<S> segments[kSegments];
    MATSTACK_UNROLL
    for (int s = 0; s < kSegments; ++s) {
      segments[s] = load_unaligned<Segment<S>>(address_of(s * kSegmentLanes<S> + i));
    }
    group[i] = join_segments<S>(segments);
  }
  transpose_segments<S>(group);
}

/// Where a register is a cache line, moving whole ones touches each line once. That matters when
/// the lanes' addresses are a power of two apart, and so crowd into one set of the cache.
inline constexpr bool kTransposesSquares = kVectorBytes == 64;

/// Every other segment of x followed by y.
template <class S, int First>
MATSTACK_INLINE Native<S> alternate_segments(Native<S> x, Native<S> y) {
  constexpr int kSpan = kSegmentLanes<S>;
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return shuffle<((I / kSpan * 2 + First) * kSpan + I % kSpan)...>(x, y);
  }
  (std::make_integer_sequence<int, kSegments * kSpan>{});
}

/// Calls `write(k, column k)`, in order, for the square whose row l is `read(l)`.
template <class S, class Read, class Write>
MATSTACK_INLINE void transpose_square(Read read, Write write) {
  constexpr int kGroup = kSegmentLanes<S>;
  Native<S> groups[kSegments][kGroup];
  MATSTACK_UNROLL
  for (int i = 0; i < kGroup; ++i) {
    Native<S> rows[kSegments];
    MATSTACK_UNROLL
    for (int s = 0; s < kSegments; ++s) rows[s] = read(s * kGroup + i);
    MATSTACK_UNROLL
    for (int round = 1; round < kSegments; round *= 2) {
      Native<S> mixed[kSegments];
      MATSTACK_UNROLL
      for (int s = 0; s < kSegments / 2; ++s) {
        mixed[s] = alternate_segments<S, 0>(rows[2 * s], rows[2 * s + 1]);
        mixed[s + kSegments / 2] = alternate_segments<S, 1>(rows[2 * s], rows[2 * s + 1]);
      }
      MATSTACK_UNROLL
      for (int s = 0; s < kSegments; ++s) rows[s] = mixed[s];
    }
    MATSTACK_UNROLL
    for (int s = 0; s < kSegments; ++s) groups[s][i] = rows[s];
  }
  MATSTACK_UNROLL
  for (int s = 0; s < kSegments; ++s) {
    transpose_segments<S>(groups[s]);
    MATSTACK_UNROLL
    for (int i = 0; i < kGroup; ++i) write(s * kGroup + i, groups[s][i]);
  }
}

/// Whether any lane of a comparison's result is set.
template <class Vector>
MATSTACK_INLINE bool any_lane(Vector mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(bit_cast<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps(bit_cast<__m256>(mask)) != 0;
#elif defined(__SSE2__)
  return _mm_movemask_ps(bit_cast<__m128>(mask)) != 0;
#else
  const auto halves = bit_cast<Native<std::uint64_t>>(mask);
  return (halves[0] | halves[1]) != 0;
#endif
}

template <class S>
MATSTACK_INLINE Native<S> native_sqrt(Native<S> x) {
  constexpr bool kSingle = sizeof(S) == 4;
#if defined(__AVX512F__)
  if constexpr (kSingle) return _mm512_maskz_sqrt_ps(0xFFFF, x);
  if constexpr (!kSingle) return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__AVX2__)
  if constexpr (kSingle) return _mm256_sqrt_ps(x);
  if constexpr (!kSingle) return _mm256_sqrt_pd(x);
#elif defined(__SSE2__)
  if constexpr (kSingle) return _mm_sqrt_ps(x);
  if constexpr (!kSingle) return _mm_sqrt_pd(x);
#else
  for (int lane = 0; lane < (kSingle ? 4 : 2); ++lane) x[lane] = sqrt(S{x[lane]});
  return x;
#endif
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
