// Ways to hold the public API still.
#pragma once

#include <matstack/matstack.h>

#include <algorithm>
#include <array>
#include <concepts>

namespace matstack::test {

using In = const View&;
using Out = const MutableView&;
using std::int64_t;

/// Compiles if an overload has exactly this signature.
template <class Signature>
consteval bool is(Signature* /*function*/) {
  return true;
}

#define PIN(function, Returned, ...) static_assert(is<Returned(__VA_ARGS__)>(function))
/// For a function whose last argument may be left out.
#define PIN_WITH_OPTIONS(function, Returned, Options, ...)                            \
  PIN(function, Returned, __VA_ARGS__, const Options&);                               \
  static_assert(std::invocable<decltype([](auto&&... x) -> decltype(function(x...)) { \
                                 return function(x...);                               \
                               }),                                                    \
                               __VA_ARGS__>)

/// Whether these are the enumeration's first values, in order.
template <auto... Values>
consteval bool count_from_zero() {
  int next = 0;
  return ((static_cast<int>(Values) == next++) && ...);
}

template <class Given, class Wanted>
concept Gives = std::same_as<std::remove_cvref_t<Given>, Wanted>;

template <class Struct, class Value>
struct Field {
  Value Struct::*member;
  std::type_identity_t<Value> by_default;
  std::type_identity_t<Value> other;
};

template <class Struct>
constexpr Field<Struct, bool> flag(bool Struct::*member, bool by_default) {
  return {member, by_default, !by_default};
}

/// Whether the context and then these fields come first, with these defaults. More may follow.
template <class Options, class... Values>
bool begins_with(const Field<Options, Values>&... fields) {
  const Options defaults;
  const Options by_position{Context{.threads = 7}, fields.other...};
  const std::array<const void*, 1 + sizeof...(fields)> places{&defaults.context,
                                                              &(defaults.*fields.member)...};
  return defaults.context.threads == 0 && by_position.context.threads == 7 &&
         ((defaults.*fields.member == fields.by_default) && ...) &&
         ((by_position.*fields.member == fields.other) && ...) && std::ranges::is_sorted(places);
}

}  // namespace matstack::test
