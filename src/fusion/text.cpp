#include "fusion/text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <string>
#include <utility>

#include "fusion/graph.h"
#include "matstack/error.h"

namespace matstack::detail::fusion {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Program parse() {
    const DType precision = count(64) == 32 ? DType::float32 : DType::float64;
    Graph graph(precision, {count(), count(), count(1) != 0});
    for (std::string_view entry = word(); !entry.empty(); entry = word()) read(graph, entry);
    return std::move(graph).finish();
  }

 private:
  void read(Graph& graph, std::string_view entry) {
    if (entry == "input" || entry == "constant" || entry == "gather") {
      const int rows = count();
      const int cols = count(kMostElements / std::max(rows, 1));
      values_.push_back(read_shaped(graph, entry, rows, cols));
    } else if (entry == "map") {
      const std::string_view function = word();
      values_.push_back(graph.map(function, values()));
    } else if (entry == "reduce") {
      const std::string_view function = word();
      values_.push_back(graph.reduce(function, value()));
    } else if (entry == "product") {
      const Value& a = value();
      values_.push_back(graph.product(a, value()));
    } else if (entry == "step") {
      read_step(graph);
    } else if (entry == "output") {
      const Value& x = value();
      graph.output(x, count(2));
    } else {
      fail();
    }
  }

  Value read_shaped(Graph& graph, std::string_view entry, int rows, int cols) {
    if (entry == "gather") {
      const std::vector<Value> sources = values();
      int total = 0;
      for (const Value& source : sources) total += source.size();
      std::vector<int> positions(static_cast<std::size_t>(rows * cols));
      for (int& position : positions) position = count(total - 1);
      return graph.gather(rows, cols, sources, positions);
    }
    const bool complex = count(1) != 0;
    if (entry == "input") return graph.input(rows, cols, complex, count(2));
    std::vector<double> numbers(static_cast<std::size_t>(rows * cols * (complex ? 2 : 1)));
    for (double& number : numbers) number = std::bit_cast<double>(integer());
    return graph.constant(rows, cols, complex, std::move(numbers));
  }

  void read_step(Graph& graph) {
    StepRequest request{.function = word(), .inputs = {}, .number = count(kMostNodes - 1)};
    if (const std::int64_t condition = integer(); condition >= 0) {
      request.condition = &value_numbered(condition);
    }
    for (int options = count(); options > 0; --options) {
      const std::string name(word());
      request.options[name] = count();
    }
    request.inputs = values();
    for (Value& result : graph.step(request)) values_.push_back(std::move(result));
  }

  std::string_view word() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \n"));
    rest_.remove_prefix(found.size());
    return found;
  }

  std::int64_t integer() {
    const std::string_view digits = word();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc() || end != digits.end()) fail();
    return number;
  }

  int count(int most = kMostElements) {
    const std::int64_t number = integer();
    if (number < 0 || number > most) fail();
    return static_cast<int>(number);
  }

  const Value& value_numbered(std::int64_t number) {
    if (number < 0 || number >= std::ssize(values_) || values_[number].size() == 0) fail();
    return values_[number];
  }
  const Value& value() { return value_numbered(integer()); }

  std::vector<Value> values() {
    std::vector<Value> found(static_cast<std::size_t>(count()));
    if (found.empty()) fail();
    for (Value& each : found) each = value();
    return found;
  }

  [[noreturn]] void fail() const {
    throw ArgumentError("a fused program is damaged or past a limit, before \"" +
                        std::string(rest_.substr(0, 20)) + '"');
  }

  std::string_view rest_;
  std::vector<Value> values_;
};

}  // namespace

Program parse_program(std::string_view text) { return Parser(text).parse(); }

}  // namespace matstack::detail::fusion
