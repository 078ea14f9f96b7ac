#include "ops/spec.h"

#include <deque>
#include <map>
#include <string>

#include "matstack/error.h"

namespace matstack::detail::ops {
namespace {

/// Written only while the program loads. Never freed, as other threads may still call at exit.
std::map<std::string_view, OpSpec>& registry() {
  static auto* const specs = new std::map<std::string_view, OpSpec>;
  return *specs;
}

}  // namespace

void OpSpec::require_input_count(std::size_t count) const {
  if (count >= required_inputs && count <= inputs.size()) return;
  const std::string least =
      required_inputs < inputs.size() ? std::to_string(required_inputs) + " to " : "";
  throw ArgumentError(name + (": got " + std::to_string(count)) + " arrays, expected " + least +
                      std::to_string(inputs.size()));
}

bool OpSpec::is_vector(std::size_t input) const {
  std::string_view rest = signature;
  for (std::size_t i = 0; i <= input; ++i) rest.remove_prefix(rest.find('(') + 1);
  return rest[0] != ')' && rest[rest.find_first_of(",)")] == ')';
}

void OpSpec::run(SpecCaller& caller) const {
  require_input_count(caller.inputs().size());
  rule(caller, takes_vectors);
}

const OpSpec& find_spec(std::string_view name) {
  const auto found = registry().find(name);
  if (found != registry().end()) return found->second;
  throw ArgumentError("matstack has no operation " + std::string(name));
}

std::vector<const OpSpec*> all_specs() {
  std::vector<const OpSpec*> specs;
  for (const auto& [name, spec] : registry()) specs.push_back(&spec);
  return specs;
}

void Registration::add(OpSpec spec, std::size_t inputs_of_rule) {
  const char* const name = spec.name;
  if (spec.inputs.size() != inputs_of_rule) {
    throw Error(name + std::string(": the description and the shape rule differ in their inputs"));
  }
  if (spec.with_vectors != nullptr) {
    OpSpec twin = spec;
    // Like the registry, the name is never freed.
    static auto* const names = new std::deque<std::string>;
    twin.name = names->emplace_back(name + std::string(" with vectors")).c_str();
    twin.signature = std::exchange(twin.with_vectors, nullptr);
    twin.variants.clear();
    twin.takes_vectors = true;
    add(std::move(twin), inputs_of_rule);
  }
  if (!registry().emplace(name, std::move(spec)).second) {
    throw Error(name + std::string(" is described twice"));
  }
}

}  // namespace matstack::detail::ops
