#include "ops/ragged/plan.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "frontend/checks.h"

namespace matstack::detail::ops {
namespace {

/// Runs a shape rule without its work, and notes what it asks for.
class Trial final : public SpecCaller {
 public:
  struct Wanted {
    const char* name;
    DType dtype;
    Dims shape;
  };

  explicit Trial(const SpecCaller& source) : source_(source) {}

  [[nodiscard]] const Context& context() const override { return source_.context(); }
  [[nodiscard]] bool flag(const char* name) const override {
    return note(name, source_.flag(name));
  }
  [[nodiscard]] std::int64_t integer(const char* name) const override {
    return note(name, source_.integer(name));
  }
  [[nodiscard]] std::optional<double> optional_real(const char* name) const override {
    return note(name, source_.optional_real(name));
  }
  [[nodiscard]] std::size_t choice(const char* name,
                                   std::span<const char* const> words) const override {
    return note(name, source_.choice(name, words));
  }

  Array output(const OutputRequest& request) override {
    outputs.push_back({request.name, request.dtype, request.shape});
    // Nothing is written there, but the arrays must not seem to overlap. Inputs are at address 0.
    void* const address = reinterpret_cast<void*>(std::uintptr_t{outputs.size()} << 59);
    return Array::contiguous(address, request.dtype, request.shape, request.device);
  }
  std::optional<Array> status(const OutputRequest& /*request*/, const FailureText& text) override {
    failure_text = text;
    return std::nullopt;
  }
  void perform(FunctionRef<void()> /*work*/) override {}

  mutable NamedOptions options;
  std::vector<Wanted> outputs;
  std::optional<FailureText> failure_text;

 private:
  template <class T>
  T note(const char* name, T value) const {
    options.push_back({name, value});
    return value;
  }

  const SpecCaller& source_;
};

/// An input's part of the signature, such as "n,r?". Only flags change the inputs' parts.
std::string_view axes_of(const OpSpec& spec, const SpecCaller& caller, std::size_t input) {
  std::string_view rest = spec.signature;
  for (const Variant& variant : spec.variants) {
    const bool* const value = std::get_if<bool>(&variant.value);
    if (value != nullptr && caller.flag(variant.option) == *value) rest = variant.signature;
  }
  for (std::size_t i = 0; i <= input; ++i) rest.remove_prefix(rest.find('(') + 1);
  return rest.substr(0, rest.find(')'));
}

std::optional<int> unit_axis_of(const Checks& checks, const char* name, std::string_view axes,
                                int rank) {
  const int wanted = axes.empty() ? 0 : 1 + static_cast<int>(std::ranges::count(axes, ','));
  if (rank > wanted) {
    checks.reject(name + (" has " + std::to_string(rank)) + " axes for each member, expected " +
                  std::to_string(wanted));
  }
  if (rank != 1 || axes.find('?') == std::string_view::npos) return std::nullopt;
  return axes.back() == '?' ? 0 : 1;
}

std::shared_ptr<const Grouping> common_grouping(const Checks& checks, const OpSpec& spec,
                                                std::span<const RaggedLayout* const> layouts,
                                                Upload upload) {
  std::shared_ptr<const Grouping> common;
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    if (layouts[i] == nullptr) continue;
    if (common && layouts[i]->members() != common->members()) {
      checks.reject(spec.inputs[i].name + (" has " + std::to_string(layouts[i]->members())) +
                    " members, expected " + std::to_string(common->members()));
    }
    common = common ? refine(common, *layouts[i]->grouping(), upload) : layouts[i]->grouping();
  }
  return common;
}

/// A batch with no members is tried on an empty one, for its results' types and ranks.
void try_group(const OpSpec& spec, const SpecCaller& caller, const RaggedPlan& plan,
               std::int64_t group, Trial& trial) {
  const bool exists = group < plan.grouping->groups();
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    const Array& given = caller.inputs()[i];
    Dims shape = given.shape;
    if (const auto& layout = plan.inputs[i].layout) {
      shape = exists ? layout->shape_in(group) : Dims(std::vector<std::int64_t>(layout->rank()));
    }
    trial.add_input(Array::contiguous(nullptr, given.dtype, shape, Device::cpu()));
  }
  try {
    spec.run(trial);
  } catch (const TypeError&) {
    throw;
  } catch (const ArgumentError& error) {
    // A complaint that comes before all options are read is about one of them.
    if (!exists || trial.options.size() < spec.options.size()) throw;
    std::string message = error.what();
    message.insert(message.find(':') + 1,
                   " member " + std::to_string(plan.grouping->first_member(group)) + ":");
    throw ArgumentError(message);
  }
}

}  // namespace

Dims RaggedPlan::stack_shape(std::size_t input, std::int64_t group, std::int64_t count) const {
  const auto& [layout, unit_axis] = inputs[input];
  const Dims member = layout->shape_in(group);
  if (!unit_axis) return concatenate({count}, member);
  return *unit_axis == 0 ? Dims{count, member[0], 1} : Dims{count, 1, member[0]};
}

RaggedPlan plan_ragged(const OpSpec& spec, const SpecCaller& caller,
                       std::span<const RaggedLayout* const> layouts, Upload upload) {
  spec.require_input_count(layouts.size());
  Checks checks(spec.name, caller.context());
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const Array& given = caller.inputs()[i];
    checks.require_addressable(spec.inputs[i].name, given);
    if (layouts[i] != nullptr && given.shape != Dims{layouts[i]->elements()}) {
      checks.reject_shape(spec.inputs[i].name, given,
                          "the " + std::to_string(layouts[i]->elements()) + " of its members");
    }
  }

  RaggedPlan plan;
  plan.grouping = common_grouping(checks, spec, layouts, upload);
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    RaggedPlan::Input& input = plan.inputs.emplace_back();
    const int rank = layouts[i] != nullptr ? layouts[i]->rank() : caller.inputs()[i].rank();
    input.unit_axis = unit_axis_of(checks, spec.inputs[i].name, axes_of(spec, caller, i), rank);
    if (layouts[i] != nullptr) input.layout = layouts[i]->regrouped(plan.grouping, upload);
  }

  Trial first(caller);
  try_group(spec, caller, plan, 0, first);
  plan.options = std::move(first.options);
  plan.failure_text = first.failure_text;
  std::vector<std::vector<RaggedLayout::Extents>> extents(first.outputs.size());
  for (std::int64_t group = 0; group < plan.grouping->groups(); ++group) {
    Trial trial(caller);
    try_group(spec, caller, plan, group, trial);
    for (std::size_t i = 0; i < extents.size(); ++i) {
      std::ranges::copy(trial.outputs[i].shape,
                        extents[i].emplace_back(RaggedLayout::Extents{1, 1}).begin());
    }
  }
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const auto& [name, dtype, shape] = first.outputs[i];
    plan.outputs.push_back({name, dtype, {plan.grouping, shape.size(), extents[i]}});
  }
  return plan;
}

}  // namespace matstack::detail::ops
