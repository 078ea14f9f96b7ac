// Families of element types, and the step from run-time choices to templates.
#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include "core/dtype.h"
#include "core/visit.h"

namespace matstack::detail::toolkit {

/// A set of families. Each bit can hold the values of those below it.
using Kinds = unsigned;
inline constexpr Kinds kBoolean = 1;
inline constexpr Kinds kInteger = 2;
inline constexpr Kinds kReal = 4;
inline constexpr Kinds kComplex = 8;
inline constexpr Kinds kFloating = kReal | kComplex;
inline constexpr Kinds kNumeric = kInteger | kFloating;
inline constexpr Kinds kOrdered = kBoolean | kInteger | kReal;
inline constexpr Kinds kAnyKind = kBoolean | kNumeric;

constexpr Kinds kind_of(DType dtype) {
  if (is_floating(dtype)) return is_complex(dtype) ? kComplex : kReal;
  return dtype == DType::boolean ? kBoolean : kInteger;
}

template <class T>
inline constexpr DType kDType = kIsComplex<T> ? complex_dtype(dtype_of<RealOf<T>>())
                                              : dtype_of<RealOf<T>>();
template <class T>
inline constexpr Kinds kKind = kind_of(kDType<T>);

/// The widest type of T's family, with booleans counted as integers.
template <class T>
using Wide = std::conditional_t<kKind<T> == kComplex, Complex<double>,
                                std::conditional_t<kKind<T> == kReal, double, std::int64_t>>;

/// Calls `visitor(choice, std::type_identity<T>{})`, if the choice's `kKinds` admit `dtype`.
template <class Variant, class Visitor>
void visit_choice(const Variant& choices, DType dtype, const Visitor& visitor) {
  const auto with_choice = [&]<class Choice>(const Choice& choice) {
    detail::visit(dtype, [&]<class T>(std::type_identity<T> type) {
      if constexpr ((Choice::kKinds & kKind<T>) != 0) visitor(choice, type);
    });
  };
  std::visit(with_choice, choices);
}

}  // namespace matstack::detail::toolkit
