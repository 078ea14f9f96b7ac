// The CPU's lane type: one register, holding the same element of several matrices.
// It offers the functions of matstack/detail/scalar.h.
#pragma once

#include <type_traits>

#include "cpu/lanes/native.h"
#include "matstack/detail/complex.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

template <class S>
struct PackMask {
  Native<BitsOf<S>> bits;

  MATSTACK_INLINE friend PackMask operator&(PackMask x, PackMask y) { return {x.bits & y.bits}; }
  MATSTACK_INLINE friend PackMask operator|(PackMask x, PackMask y) { return {x.bits | y.bits}; }
  MATSTACK_INLINE friend PackMask operator!(PackMask x) { return {~x.bits}; }
  MATSTACK_INLINE friend bool any(PackMask x) { return any_lane(x.bits); }
};

template <class S>
class Pack {
 public:
  static constexpr int kLanes = kVectorBytes / sizeof(S);
  using Mask = PackMask<S>;

  Pack() = default;
  MATSTACK_INLINE Pack(Native<S> lanes) : native(lanes) {}
  MATSTACK_INLINE explicit Pack(S value) : native(value - Native<S>{}) {}

  MATSTACK_INLINE static Pack lane_numbers() {
    return []<int... I>(std::integer_sequence<int, I...>) { return Native<S>{I...}; }
    (std::make_integer_sequence<int, kLanes>{});
  }
  MATSTACK_INLINE S operator[](int lane) const { return native[lane]; }

  MATSTACK_INLINE friend Pack operator-(Pack x) { return -x.native; }
  MATSTACK_INLINE friend Pack operator+(Pack x, Pack y) { return x.native + y.native; }
  MATSTACK_INLINE friend Pack operator-(Pack x, Pack y) { return x.native - y.native; }
  MATSTACK_INLINE friend Pack operator*(Pack x, Pack y) { return x.native * y.native; }
  MATSTACK_INLINE friend Pack operator/(Pack x, Pack y) { return x.native / y.native; }
  MATSTACK_INLINE friend Mask operator==(Pack x, Pack y) { return mask(x.native == y.native); }
  MATSTACK_INLINE friend Mask operator<(Pack x, Pack y) { return mask(x.native < y.native); }
  MATSTACK_INLINE friend Mask operator>(Pack x, Pack y) { return mask(x.native > y.native); }

  MATSTACK_INLINE friend Pack select(Mask mask, Pack yes, Pack no) {
    if constexpr (kVectorBytes == 32) return mask.bits < 0 ? yes.native : no.native;  // one blend
    const auto chosen = bit_cast<Bits>(mask.bits);
    return from_bits((yes.bits() & chosen) | (no.bits() & ~chosen));
  }
  MATSTACK_INLINE friend Pack max(Pack kept, Pack candidate) {
    return candidate.native > kept.native ? candidate.native : kept.native;
  }
  MATSTACK_INLINE friend Pack min(Pack kept, Pack candidate) {
    return candidate.native < kept.native ? candidate.native : kept.native;
  }
  MATSTACK_INLINE friend Pack abs(Pack x) { return from_bits(x.bits() & ~kSignBit); }
  MATSTACK_INLINE friend Pack sqrt(Pack x) { return native_sqrt<S>(x.native); }
  MATSTACK_INLINE friend Pack reciprocal(Pack x) { return Pack(1) / x; }
  MATSTACK_INLINE friend Pack inverse_sqrt(Pack x) { return Pack(1) / sqrt(x); }
  MATSTACK_INLINE friend Pack log(Pack x) {
    for (int lane = 0; lane < kLanes; ++lane) x.native[lane] = detail::log(x[lane]);
    return x;
  }

  // Adding 2^fraction_bits leaves a small whole number in the low bits. AVX2 has no conversion
  // between doubles and 64-bit integers.
  MATSTACK_INLINE friend Pack exponent_of(Pack x) {
    const Bits field = abs(x).bits() >> Limits<S>::fraction_bits;
    return from_bits(field | Pack(kWhole).bits()) - Pack(kWhole + Limits<S>::max_exponent);
  }
  MATSTACK_INLINE friend Pack scale_to_quarter(Pack x) {
    const Pack most(kPowerOfTwo<S, Limits<S>::max_exponent - 2>);
    const Bits field = x.bits() & Pack(Limits<S>::infinity).bits();
    return max(Pack(Limits<S>::tiny), from_bits(most.bits() - field));
  }
  MATSTACK_INLINE friend Pack power_of_two(Pack exponent) {
    const Pack field = exponent + Pack(kWhole + Limits<S>::max_exponent);
    return from_bits(field.bits() << Limits<S>::fraction_bits);
  }

  MATSTACK_INLINE friend int greatest_index(Pack index) {
    return static_cast<int>(greatest<kLanes / 2>(index));
  }
  MATSTACK_INLINE friend int least_index(Pack index) { return -greatest_index(-index); }

  Native<S> native;

 private:
  using Word = std::make_unsigned_t<BitsOf<S>>;
  using Bits = Native<Word>;
  static constexpr Word kSignBit = Word{1} << (8 * sizeof(S) - 1);
  static constexpr S kWhole = kPowerOfTwo<S, Limits<S>::fraction_bits>;

  template <class Comparison>
  MATSTACK_INLINE static Mask mask(Comparison result) {
    auto bits = bit_cast<Native<BitsOf<S>>>(result);
#if defined(__SSE2__) && !defined(__SSE4_2__)
    // GCC 12 can crash when it merges comparisons into a 64-bit select that SSE2 lacks.
    if constexpr (sizeof(S) == 8) asm("" : "+x"(bits));
#endif
    return {bits};
  }
  [[nodiscard]] MATSTACK_INLINE Bits bits() const { return bit_cast<Bits>(native); }
  MATSTACK_INLINE static Pack from_bits(Bits bits) { return bit_cast<Native<S>>(bits); }

  template <int Distance>
  MATSTACK_INLINE static S greatest(Pack x) {
    if constexpr (Distance == 0) {
      return x[0];
    } else {
      return greatest<Distance / 2>(max(x, exchange_lanes<Distance>(x.native)));
    }
  }
};

template <class S>
struct LaneTraits<Pack<S>> {
  using Scalar = S;
  using Mask = PackMask<S>;
  static constexpr int lanes = Pack<S>::kLanes;
  static constexpr int registers = 1;
};

/// The packed form of an element type.
template <class T>
using Packed = std::conditional_t<kIsComplex<T>, Complex<Pack<RealOf<T>>>, Pack<RealOf<T>>>;

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
