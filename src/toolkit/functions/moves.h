// Functions that choose, convert or move elements.
#pragma once

#include "kernels/element.h"
#include "toolkit/functions/arithmetic.h"

namespace matstack::detail::toolkit {

template <class To>
struct Cast : Unary<(kKind<To> & (kBoolean | kComplex)) != 0 ? kAnyKind : kOrdered> {
  template <class T>
  MATSTACK_INLINE To operator()(T x) const {
    return convert<To>(x);
  }
};

struct Where : Unary<kAnyKind> {
  template <class T>
  using Inputs = Types<bool, T, T>;

  template <class T>
  MATSTACK_INLINE T operator()(bool condition, T x, T y) const {
    return condition ? x : y;
  }
};

struct Progression : Unary<kInteger | kReal> {
  template <class T>
  using Inputs = Types<std::int64_t, Wide<T>, Wide<T>>;

  template <class T>
  MATSTACK_INLINE T operator()(std::int64_t position, Wide<T> start, Wide<T> step) const {
    return static_cast<T>(Add{}(start, Multiply{}(static_cast<Wide<T>>(position), step)));
  }
};

/// An integer that sorts as the element should, so that one sort serves every type.
struct SortKey : Unary<kOrdered> {
  bool descending = false;

  template <class T>
  MATSTACK_INLINE std::int64_t operator()(T x) const {
    constexpr std::int64_t kLast = std::numeric_limits<std::int64_t>::max();
    std::int64_t key = 0;
    if constexpr (kKind<T> == kReal) {
      if (x != x) return kLast;
      key = bit_cast<std::int64_t>(math::fabs(static_cast<double>(x)));
      if (x < 0) key = -key;
    } else {
      key = x;
    }
    return descending ? ~key : key;
  }
};

/// Element `index` of the line of `array` that starts `line` scalars in. Lines run down its rows.
struct Gather : Unary<kAnyKind> {
  template <class T>
  using Inputs = Types<std::int64_t, std::int64_t>;

  Operand array;

  template <class T>
  MATSTACK_INLINE T operator()(std::int64_t line, std::int64_t index) const {
    return read_element<T>(array, line + index * array.row_stride);
  }
};

/// Writes where Gather reads. A function with no result runs in order on the CPU.
template <bool Adds>
struct Scatter : Unary<Adds ? kNumeric : kAnyKind, Cost::arithmetic> {
  template <class T>
  using Inputs = Types<std::int64_t, std::int64_t, T>;

  Operand array;

  template <class T>
  MATSTACK_INLINE void operator()(std::int64_t line, std::int64_t index, T value) const {
    const std::int64_t offset = line + index * array.row_stride;
    if constexpr (Adds) {
      RealOf<T>* const target = static_cast<RealOf<T>*>(array.data) + offset;
      add_to(target, real(value));
      if constexpr (kIsComplex<T>) add_to(target + array.imag_offset, value.im);
    } else {
      write_element(array, offset, value);
    }
  }

  template <class S>
  MATSTACK_INLINE static void add_to(S* target, S value) {
#if defined(__CUDA_ARCH__)
    using Atomic = std::conditional_t<std::is_same_v<S, std::int64_t>, unsigned long long, S>;
    atomicAdd(reinterpret_cast<Atomic*>(target), static_cast<Atomic>(value));
#else
    *target = Add{}(*target, value);
#endif
  }
};

}  // namespace matstack::detail::toolkit
