// A call of an operation that is chosen by name, whoever makes it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/caller.h"
#include "matstack/linalg.h"

namespace matstack::python {

using detail::Array;

class TableCall : public detail::Caller {
 public:
  /// The memory must outlive the call.
  void add_input(const Array& array) { inputs_.at(input_count_++) = array; }

  [[nodiscard]] const Array& input(std::size_t position) const { return inputs_.at(position); }
  /// Null if the call has fewer.
  [[nodiscard]] const Array* optional_input(std::size_t position) const {
    return position < input_count_ ? &input(position) : nullptr;
  }
  [[nodiscard]] virtual const Context& context() const = 0;

  // The options, checked.
  [[nodiscard]] virtual bool flag(const char* name) const = 0;
  [[nodiscard]] virtual std::int64_t integer(const char* name) const = 0;
  [[nodiscard]] virtual std::optional<double> optional_real(const char* name) const = 0;
  [[nodiscard]] virtual QrMode qr_mode() const = 0;

 private:
  std::array<Array, 3> inputs_;
  std::size_t input_count_ = 0;
};

inline std::optional<QrMode> qr_mode_named(std::string_view name) {
  if (name == "reduced") return QrMode::reduced;
  if (name == "complete") return QrMode::complete;
  if (name == "r") return QrMode::r;
  return std::nullopt;
}

}  // namespace matstack::python
