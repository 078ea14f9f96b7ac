// An operation's options by name, for the many calls on a ragged batch's stacks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "matstack/error.h"
#include "ops/spec.h"

namespace matstack::detail::ops {

struct NamedOption {
  std::string_view name;
  /// A choice is its word's position.
  std::variant<bool, std::int64_t, std::optional<double>, std::size_t> value;
};

using NamedOptions = std::vector<NamedOption>;

/// Answers from a list. Unlike Python's own options, that can be read on any thread.
class ListedCaller : public SpecCaller {
 public:
  /// The list must outlive this.
  ListedCaller(const NamedOptions& options, const Context& context)
      : options_(options), context_(context) {}

  [[nodiscard]] const Context& context() const override { return context_; }
  [[nodiscard]] bool flag(const char* name) const override { return find<bool>(name); }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    return find<std::int64_t>(name);
  }
  [[nodiscard]] std::optional<double> optional_real(const char* name) const override {
    return find<std::optional<double>>(name);
  }
  [[nodiscard]] std::size_t choice(const char* name,
                                   std::span<const char* const> /*words*/) const override {
    return find<std::size_t>(name);
  }

 private:
  template <class T>
  T find(const char* name) const {
    for (const NamedOption& option : options_) {
      if (option.name == name) return std::get<T>(option.value);
    }
    throw Error(std::string("a call on a Ragged lacks the option ") + name);
  }

  const NamedOptions& options_;
  Context context_;
};

}  // namespace matstack::detail::ops
