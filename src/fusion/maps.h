// The elementwise functions of a fused program. All are real, and a truth value is 0 or 1.
#pragma once

#include <array>
#include <string_view>

// Each has its name, its count of arguments, and its CUDA expression in x, y and z. CUDA's hypot
// rounds the largest double up to infinity.
// clang-format off
#define MATSTACK_FOR_EACH_MAP(apply) \
  apply(copy, 1, "x") \
  apply(to_index, 1, "x") \
  apply(negative, 1, "-x") \
  apply(abs, 1, "::fabs(x)") \
  apply(sqrt, 1, "::sqrt(x)") \
  apply(floor, 1, "::floor(x)") \
  apply(ceil, 1, "::ceil(x)") \
  apply(trunc, 1, "::trunc(x)") \
  apply(round, 1, "::rint(x)") \
  apply(exp, 1, "::exp(x)") \
  apply(expm1, 1, "::expm1(x)") \
  apply(log, 1, "::log(x)") \
  apply(log1p, 1, "::log1p(x)") \
  apply(log2, 1, "::log2(x)") \
  apply(log10, 1, "::log10(x)") \
  apply(sin, 1, "::sin(x)") \
  apply(cos, 1, "::cos(x)") \
  apply(tan, 1, "::tan(x)") \
  apply(asin, 1, "::asin(x)") \
  apply(acos, 1, "::acos(x)") \
  apply(atan, 1, "::atan(x)") \
  apply(sinh, 1, "::sinh(x)") \
  apply(cosh, 1, "::cosh(x)") \
  apply(tanh, 1, "::tanh(x)") \
  apply(asinh, 1, "::asinh(x)") \
  apply(acosh, 1, "::acosh(x)") \
  apply(atanh, 1, "::atanh(x)") \
  apply(add, 2, "x + y") \
  apply(subtract, 2, "x - y") \
  apply(multiply, 2, "x * y") \
  apply(divide, 2, "x / y") \
  apply(maximum, 2, "x > y || x != x ? x : y") \
  apply(minimum, 2, "x < y || x != x ? x : y") \
  apply(equal, 2, "S(x == y)") \
  apply(not_equal, 2, "S(x != y)") \
  apply(less, 2, "S(x < y)") \
  apply(less_equal, 2, "S(x <= y)") \
  apply(copysign, 2, "::copysign(x, y)") \
  apply(hypot, 2, "::fabs(x) * S(0x1p-30) > ::fabs(y) ? ::fabs(x) : " \
                  "::fabs(y) * S(0x1p-30) > ::fabs(x) ? ::fabs(y) : ::hypot(x, y)") \
  apply(atan2, 2, "::atan2(x, y)") \
  apply(pow, 2, "::pow(x, y)") \
  apply(fmod, 2, "::fmod(x, y)") \
  apply(nextafter, 2, "::nextafter(x, y)") \
  apply(where, 3, "x != 0 ? y : z") \
  apply(first_failure, 3, "x != 0 || y == 0 ? x : y + z")
// clang-format on

namespace matstack::detail::fusion {

/// `to_index` makes what a kernel reads as pivots. `first_failure` takes the failure so far, a
/// step's status and that step's tag.
enum class Map {
#define MATSTACK_ENUMERATE(name, arity, expression) name,
  MATSTACK_FOR_EACH_MAP(MATSTACK_ENUMERATE)
#undef MATSTACK_ENUMERATE
};

struct MapTraits {
  std::string_view name;
  int arity;
  std::string_view expression;
};

inline constexpr std::array kMaps = {
#define MATSTACK_DESCRIBE(name, arity, expression) MapTraits{#name, arity, expression},
    MATSTACK_FOR_EACH_MAP(MATSTACK_DESCRIBE)
#undef MATSTACK_DESCRIBE
};
inline constexpr int kMapCount = static_cast<int>(kMaps.size());

constexpr const MapTraits& traits_of(Map map) { return kMaps[static_cast<std::size_t>(map)]; }

}  // namespace matstack::detail::fusion
