// The arguments of one of PyTorch's operators, and the way to pass them to its own kernel.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "libtorch.h"

namespace matstack::python::accelerate {

using libtorch::Tensor;
using libtorch::TensorRef;
using libtorch::Value;

using Results = std::array<Tensor, 4>;

/// Borrows the values on the dispatcher's stack. An optional one is null, or points to its value.
struct Arguments {
  std::array<Value, 5> values{};

  [[nodiscard]] TensorRef tensor(std::size_t i) const { return TensorRef(values[i]); }
  [[nodiscard]] bool flag(std::size_t i) const { return (values[i] & 0xffU) != 0; }
  [[nodiscard]] std::string_view text(std::size_t i) const { return libtorch::text_of(values[i]); }

  [[nodiscard]] std::optional<TensorRef> optional_tensor(std::size_t i) const {
    return values[i] == 0 ? std::nullopt : std::optional(TensorRef(*boxed(i)));
  }
  [[nodiscard]] std::optional<std::string_view> optional_text(std::size_t i) const {
    return values[i] == 0 ? std::nullopt : std::optional(libtorch::text_of(*boxed(i)));
  }
  [[nodiscard]] std::optional<double> optional_real(std::size_t i) const {
    return values[i] == 0 ? std::nullopt : std::optional(std::bit_cast<double>(*boxed(i)));
  }

  [[nodiscard]] Value* boxed(std::size_t i) const { return reinterpret_cast<Value*>(values[i]); }
};

/// A list of parameters, with a letter for each: `t` is a tensor, `b` a flag, `s` a string and `d`
/// a real number. A capital is optional.
struct Parameters {
  std::string_view letters;
  /// As a C++ symbol spells them.
  const char* mangled;
  Results (*call)(void* kernel, const Arguments& arguments, int results);

  void release(const Arguments& arguments) const {
    for (std::size_t i = 0; i < letters.size(); ++i) {
      const bool is_boxed = letters[i] < 'a' && arguments.values[i] != 0;
      const Value value = is_boxed ? *arguments.boxed(i) : arguments.values[i];
      if (letters[i] == 't' || letters[i] == 'T') const Tensor released(value);
      if (letters[i] == 's' || (letters[i] == 'S' && is_boxed)) libtorch::delete_string(value);
      if (is_boxed) delete arguments.boxed(i);
    }
  }
};

/// What C++ passes for a parameter. A `const std::optional<at::Tensor>&` points into `spare`.
template <char Letter>
auto unbox(const Arguments& arguments, std::size_t i, std::optional<void*>& spare) {
  if constexpr (Letter == 't') {
    return arguments.tensor(i).handle();
  } else if constexpr (Letter == 'b') {
    return arguments.flag(i);
  } else if constexpr (Letter == 's') {
    return arguments.text(i);
  } else if constexpr (Letter == 'S') {
    return arguments.optional_text(i);
  } else if constexpr (Letter == 'D') {
    return arguments.optional_real(i);
  } else {
    static_assert(Letter == 'T');
    if (const auto tensor = arguments.optional_tensor(i)) spare = tensor->implementation();
    return &spare;
  }
}

template <char... Letters>
Results call_kernel(void* kernel, const Arguments& arguments, int count) {
  // A tensor or a tuple of them is returned through the caller's memory, as this is.
  using Returned = std::array<void*, std::tuple_size_v<Results>>;
  std::array<std::optional<void*>, sizeof...(Letters)> spares;
  const auto call = [kernel]<class... Types>(Types... values) {
    return reinterpret_cast<Returned (*)(Types...)>(kernel)(values...);
  };
  const Returned returned = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return call(unbox<Letters>(arguments, I, spares[I])...);
  }
  (std::make_index_sequence<sizeof...(Letters)>());
  Results results;
  // libstdc++, which the symbols name, lays a tuple out backwards.
  for (int i = 0; i < count; ++i) results[i] = Tensor::adopt(returned[count - 1 - i]);
  return results;
}

template <char... Letters>
constexpr std::array kLetters{Letters...};

template <char... Letters>
constexpr Parameters parameters(const char* mangled) {
  return {{kLetters<Letters...>.data(), sizeof...(Letters)}, mangled, call_kernel<Letters...>};
}

}  // namespace matstack::python::accelerate
