// The one description of an operation. Python's bindings, the XLA handler, tracing, Dask and
// `with_status` all work from it, and have no list of their own.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/array.h"
#include "core/caller.h"
#include "core/inline_vector.h"
#include "matstack/context.h"

namespace matstack::detail::ops {

/// What an input holds, which decides the type that a binding converts it to. The values are
/// shared with matstack._specs.
enum class Kind {
  /// These are promoted together, to the call's working type. The first input is one of them.
  values,
  /// int32.
  indices,
  /// The working type's real type. The option of the same name gives one for the whole batch.
  tolerances
};

struct InputSpec {
  const char* name;
  Kind kind = Kind::values;
};

/// The signature that holds instead where an option has this value.
struct Variant {
  const char* option;
  std::variant<bool, std::string_view> value;
  const char* signature;
};

struct Description {
  const char* name;
  std::vector<InputSpec> inputs;
  /// The axes after the batch's, of each input and each result, as for NumPy's gufuncs. An input
  /// with only one axis lacks the one marked `?`, and so do the results. A result's extent may be a
  /// number, or `k` for the lesser of `m` and `n`. An input's may be `n-1`, which is at least 0.
  const char* signature;
  std::vector<Variant> variants{};
  /// The signature of a second operation, named "<name> with vectors", whose options have `vectors`
  /// set. That cannot be a variant, since it changes the count of an input's axes.
  const char* with_vectors = nullptr;
  /// Whether there is a status for each matrix.
  bool can_fail = false;
  /// Whether the results for an m×n matrix Q·R follow from those for R, with Qᴴ applied to the
  /// other inputs' axis `m`, or else Q to the results'. Dask then never needs the whole matrix at
  /// once.
  bool reduces_tall = false;
};

/// A Caller that learns only at run time which operation it calls, and so gives options by name.
class SpecCaller : public Caller {
 public:
  /// The memory must outlive the call.
  void add_input(const Array& array) { inputs_.emplace_back(array); }
  [[nodiscard]] std::span<const Array> inputs() const { return {inputs_.begin(), inputs_.size()}; }

  [[nodiscard]] virtual const Context& context() const = 0;

  // These throw if the option has another type.
  [[nodiscard]] virtual bool flag(const char* name) const = 0;
  [[nodiscard]] virtual std::int64_t integer(const char* name) const = 0;
  [[nodiscard]] virtual std::optional<double> optional_real(const char* name) const = 0;
  /// The position of the option's value among `words`.
  [[nodiscard]] virtual std::size_t choice(const char* name,
                                           std::span<const char* const> words) const = 0;

 private:
  InlineVector<Array, 4> inputs_;
};

/// The name of a field of an options struct. An enum also needs a word for each value, in order.
template <class Options, class Field>
struct Option {
  Option(const char* name, Field Options::*field, std::vector<const char*> words = {})
      : name(name), field(field), words(std::move(words)) {}

  void read(const SpecCaller& caller, Options& options) const {
    if constexpr (std::is_enum_v<Field>) {
      options.*field = static_cast<Field>(caller.choice(name, words));
    } else if constexpr (std::same_as<Field, bool>) {
      options.*field = caller.flag(name);
    } else if constexpr (std::same_as<Field, std::int64_t>) {
      options.*field = caller.integer(name);
    } else {
      static_assert(std::same_as<Field, std::optional<double>>);
      options.*field = caller.optional_real(name);
    }
  }

  const char* name;
  Field Options::*field;
  std::vector<const char*> words;
};

/// A description, joined to the shape rule that it describes.
struct OpSpec : Description {
  /// The inputs after these may be left out.
  std::size_t required_inputs;
  std::vector<const char*> options;
  std::function<void(SpecCaller&, bool vectors)> rule;
  bool takes_vectors = false;

  /// Throws ArgumentError unless the operation takes this many inputs.
  void require_input_count(std::size_t count) const;
  /// Whether an input has one axis for each member, unless an option says otherwise.
  [[nodiscard]] bool is_vector(std::size_t input) const;
  void run(SpecCaller& caller) const;
};

/// Throws ArgumentError if there is none of this name.
const OpSpec& find_spec(std::string_view name);
/// In the order of their names.
std::vector<const OpSpec*> all_specs();

/// An object of this class, at namespace scope beside a shape rule, makes the operation known. The
/// rule takes a Caller, a `const Array&` for each input or a pointer for each optional one, and
/// then its options, which have a `context`.
class Registration {
 public:
  template <class... Parameters, class... Bindings>
  Registration(void (*rule)(Caller&, Parameters...), Description description,
               const Bindings&... bindings) {
    using Types = std::tuple<Parameters...>;
    constexpr std::size_t kInputs = sizeof...(Parameters) - 1;
    const auto run = [=](SpecCaller& caller, [[maybe_unused]] bool vectors) {
      std::remove_cvref_t<std::tuple_element_t<kInputs, Types>> options{.context =
                                                                            caller.context()};
      if constexpr (requires { options.vectors; }) options.vectors = vectors;
      (bindings.read(caller, options), ...);
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        rule(caller, input<std::tuple_element_t<I, Types>>(caller.inputs(), I)..., options);
      }
      (std::make_index_sequence<kInputs>());
    };
    const std::size_t required = (std::size_t{std::same_as<Parameters, const Array&>} + ...);
    add({std::move(description), required, {bindings.name...}, run}, kInputs);
  }

 private:
  template <class Parameter>
  static Parameter input(std::span<const Array> inputs, std::size_t position) {
    if constexpr (std::is_pointer_v<Parameter>) {
      return position < inputs.size() ? &inputs[position] : nullptr;
    } else {
      return inputs[position];
    }
  }

  static void add(OpSpec spec, std::size_t inputs_of_rule);
};

}  // namespace matstack::detail::ops
