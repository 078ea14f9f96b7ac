// Two packs as one lane type. Their instructions alternate, so one's roots and quotients fill the
// time that the other's take. It offers what a Pack does, bar what only LU needs.
#pragma once

#include "cpu/lanes/pack.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class S>
struct PairMask {
  PackMask<S> low;
  PackMask<S> high;

  MATSTACK_INLINE friend PairMask operator&(PairMask x, PairMask y) {
    return {x.low & y.low, x.high & y.high};
  }
  MATSTACK_INLINE friend PairMask operator|(PairMask x, PairMask y) {
    return {x.low | y.low, x.high | y.high};
  }
  MATSTACK_INLINE friend PairMask operator!(PairMask x) { return {!x.low, !x.high}; }
  MATSTACK_INLINE friend bool any(PairMask x) { return any(x.low | x.high); }
};

#define MATSTACK_ON_BOTH(function)                       \
  MATSTACK_INLINE friend PackPair function(PackPair x) { \
    return {function(x.low), function(x.high)};          \
  }
#define MATSTACK_ON_BOTH_OF_TWO(Result, function)                  \
  MATSTACK_INLINE friend Result function(PackPair x, PackPair y) { \
    return {function(x.low, y.low), function(x.high, y.high)};     \
  }

template <class S>
struct PackPair {
  static constexpr int kLanes = 2 * Pack<S>::kLanes;

  Pack<S> low;
  Pack<S> high;

  PackPair() = default;
  MATSTACK_INLINE PackPair(Pack<S> first, Pack<S> second) : low(first), high(second) {}
  MATSTACK_INLINE explicit PackPair(S value) : low(value), high(value) {}

  MATSTACK_INLINE static PackPair lane_numbers() {
    return {Pack<S>::lane_numbers(), Pack<S>::lane_numbers() + index_lane<Pack<S>>(kLanes / 2)};
  }
  MATSTACK_INLINE S operator[](int lane) const {
    return lane < kLanes / 2 ? low[lane] : high[lane - kLanes / 2];
  }

  MATSTACK_ON_BOTH(operator-)
  MATSTACK_ON_BOTH(abs)
  MATSTACK_ON_BOTH(sqrt)
  MATSTACK_ON_BOTH(reciprocal)
  MATSTACK_ON_BOTH(inverse_sqrt)
  MATSTACK_ON_BOTH(exponent_of)
  MATSTACK_ON_BOTH(scale_to_quarter)
  MATSTACK_ON_BOTH(power_of_two)
  MATSTACK_ON_BOTH_OF_TWO(PackPair, operator+)
  MATSTACK_ON_BOTH_OF_TWO(PackPair, operator-)
  MATSTACK_ON_BOTH_OF_TWO(PackPair, operator*)
  MATSTACK_ON_BOTH_OF_TWO(PackPair, operator/)
  MATSTACK_ON_BOTH_OF_TWO(PackPair, max)
  MATSTACK_ON_BOTH_OF_TWO(PackPair, min)
  MATSTACK_ON_BOTH_OF_TWO(PairMask<S>, operator==)
  MATSTACK_ON_BOTH_OF_TWO(PairMask<S>, operator<)
  MATSTACK_ON_BOTH_OF_TWO(PairMask<S>, operator>)

  MATSTACK_INLINE friend PackPair select(PairMask<S> mask, PackPair yes, PackPair no) {
    return {select(mask.low, yes.low, no.low), select(mask.high, yes.high, no.high)};
  }
  MATSTACK_INLINE friend int greatest_index(PackPair index) {
    return greatest_index(max(index.low, index.high));
  }
  MATSTACK_INLINE friend int least_index(PackPair index) {
    return least_index(min(index.low, index.high));
  }
};

#undef MATSTACK_ON_BOTH
#undef MATSTACK_ON_BOTH_OF_TWO

template <class S>
struct LaneTraits<PackPair<S>> {
  using Scalar = S;
  using Mask = PairMask<S>;
  static constexpr int lanes = PackPair<S>::kLanes;
  static constexpr int registers = 2;
};

/// The paired form of an element type.
template <class T>
using Paired = std::conditional_t<kIsComplex<T>, Complex<PackPair<RealOf<T>>>, PackPair<RealOf<T>>>;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
