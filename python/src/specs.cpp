#include "specs.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include "ops/spec.h"

namespace matstack::python {
namespace {

namespace ops = detail::ops;

template <class Items, class Convert>
nb::tuple tuple_of(const Items& items, const Convert& convert) {
  nb::list converted;
  for (const auto& item : items) converted.append(convert(item));
  return nb::tuple(converted);
}

nb::dict describe(const ops::OpSpec& spec) {
  nb::dict fields;
  fields["name"] = spec.name;
  fields["inputs"] = tuple_of(spec.inputs, [](const auto& input) { return input.name; });
  fields["kinds"] =
      tuple_of(spec.inputs, [](const auto& input) { return static_cast<int>(input.kind); });
  fields["required_inputs"] = spec.required_inputs;
  fields["signature"] = spec.signature;
  fields["variants"] = tuple_of(spec.variants, [](const ops::Variant& variant) {
    return nb::make_tuple(variant.option, variant.value, variant.signature);
  });
  fields["options"] = tuple_of(spec.options, [](const char* name) { return name; });
  fields["can_fail"] = spec.can_fail;
  fields["reduces_tall"] = spec.reduces_tall;
  return fields;
}

}  // namespace

nb::list describe_operations() {
  nb::list descriptions;
  for (const ops::OpSpec* spec : ops::all_specs()) descriptions.append(describe(*spec));
  return descriptions;
}

}  // namespace matstack::python
