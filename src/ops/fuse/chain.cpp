#include "ops/fuse/chain.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/dtype.h"
#include "matstack/error.h"

namespace matstack::detail {
namespace {

/// A larger matrix leaves no room on any chip.
constexpr std::int64_t kMostElementsInPass = 1 << 12;

thread_local Chain* being_traced = nullptr;
std::atomic<std::uint64_t> chains_made = 0;

std::string shape_of(const Link& link) { return to_string(Dims{link.rows, link.cols}); }

std::string line_of(const Term& term) {
  const std::string_view path = term.file;
  return "fuse, " + std::string(path.substr(path.rfind('/') + 1)) + ':' + std::to_string(term.line);
}

template <class Action>
auto naming_the_line(const Term& term, const Action& action) {
  try {
    return action();
  } catch (const TypeError& error) {
    throw TypeError(line_of(term) + ": " + error.what());
  } catch (const ArgumentError& error) {
    throw ArgumentError(line_of(term) + ": " + error.what());
  }
}

/// Learns the shapes of an operation's results from its own rule, and runs nothing.
class DryRun final : public StepCaller {
 public:
  using StepCaller::StepCaller;

  Array output(const OutputRequest& request) override {
    const Dims& shape = request.shape;
    results.push_back({LinkKind::result, shape.size() > 0 ? shape[0] : 1,
                       shape.size() > 1 ? shape[1] : 1, is_complex(request.dtype)});
    // Nothing is written there, but results must not seem to overlap.
    return Array::contiguous(reinterpret_cast<void*>(results.size() << 56), request.dtype, shape,
                             request.device);
  }
  std::optional<Array> status(const OutputRequest& /*request*/, const FailureText& text) override {
    pivot_cause = text.pivot_cause;
    return std::nullopt;
  }
  void perform(FunctionRef<void()> /*work*/) override {}

  std::vector<Link> results;
  const char* pivot_cause = nullptr;
};

}  // namespace

Chain::Chain(DType precision, std::vector<Link> inputs, const TraceFunction& function)
    : precision_(precision), identity_(++chains_made) {
  std::vector<Traced> stand_ins;
  stand_ins.reserve(inputs.size());
  for (Link& input : inputs) stand_ins.push_back(append(std::move(input)));
  const auto restore = [outer = being_traced](Chain*) { being_traced = outer; };
  const std::unique_ptr<Chain, decltype(restore)> scope(being_traced = this, restore);
  for (const Traced& output : function(stand_ins)) outputs_.push_back(position_of(output));
  lower();
}

Chain& Chain::current() {
  if (being_traced != nullptr) return *being_traced;
  throw ArgumentError("fuse: a traced value was used after its fused function had returned");
}

DType Chain::dtype_of(const Link& link) const {
  return link.complex ? complex_dtype(precision_) : precision_;
}

FailureText Chain::failure_text(int step_number) const {
  const Origin& origin = origins_.at(step_number - 1);
  return {origin.function.c_str(), origin.pivot_cause};
}

int Chain::position_of(const Term& term) {
  if (term.traced == nullptr) {
    return append({.kind = LinkKind::number, .complex = term.is_complex, .number = term.number})
        .position_;
  }
  if (term.traced->chain_ == identity_) return term.traced->position_;
  throw ArgumentError("a traced value was used outside its own fused function");
}

Traced Chain::append(Link link) {
  if (links_.size() == fusion::kMostNodes) {
    throw ArgumentError("the chain has more than " + std::to_string(links_.size()) + " operations");
  }
  const Link& added = links_.emplace_back(std::move(link));
  return {identity_, static_cast<int>(links_.size()) - 1, added.rows, added.cols};
}

Link Chain::shaped(std::string_view function, const std::vector<int>& arguments,
                   std::array<std::int64_t, 4> numbers) {
  const Link x = links_[arguments[0]];
  const Link y = links_[arguments.back()];
  const auto require = [&](bool holds, const std::string& wanted) {
    if (holds) return;
    const std::string shapes = arguments.size() > 1 ? shape_of(x) + " and " : "";
    throw ArgumentError(std::string(function) + ": got " + shapes + shape_of(y) + ", expected " +
                        wanted);
  };
  if (function == "transpose") return {LinkKind::transpose, x.cols, x.rows, x.complex, arguments};
  if (function == "identity") return {LinkKind::identity, x.rows, x.cols};
  if (function == "matmul") {
    require(x.cols == y.rows, "as many rows in the second as columns in the first");
    return {LinkKind::product, x.rows, y.cols, x.complex || y.complex, arguments};
  }
  if (function == "block") {
    const auto [i, j, rows, cols] = numbers;
    require(i >= 0 && j >= 0 && rows > 0 && cols > 0 && rows <= x.rows - i && cols <= x.cols - j,
            "room for " + to_string(Dims{rows, cols}) + " from " + to_string(Dims{i, j}));
    return {LinkKind::block, rows, cols, x.complex, arguments, {}, {i, j}};
  }
  const bool is_down = numbers[0] == -2;
  if (function == "sum" || function == "concat")
    require(is_down || numbers[0] == -1, "axis -2 or -1");
  if (function == "sum") {
    const int ones = append({.kind = LinkKind::number,
                             .rows = is_down ? 1 : x.cols,
                             .cols = is_down ? x.rows : 1,
                             .number = 1})
                         .position_;
    return shaped("matmul", {is_down ? ones : arguments[0], is_down ? arguments[0] : ones}, {});
  }
  if (function == "concat") {
    require(is_down ? x.cols == y.cols : x.rows == y.rows, "one extent beside the axis");
    return {LinkKind::concat,
            x.rows + (is_down ? y.rows : 0),
            x.cols + (is_down ? 0 : y.cols),
            x.complex || y.complex,
            arguments,
            {},
            {numbers[0]}};
  }

  // A map on single numbers shows whether it takes these types, and what it gives.
  Link map{.kind = LinkKind::map, .arguments = arguments, .function = std::string(function)};
  fusion::Graph graph(precision_, {});
  std::vector<fusion::Value> samples;
  for (const int argument : arguments) {
    const Link& each = links_[argument];
    const std::optional<Dims> shape = broadcast({map.rows, map.cols}, {each.rows, each.cols});
    require(shape.has_value(), "shapes that broadcast");
    map.rows = (*shape)[0], map.cols = (*shape)[1];
    samples.push_back(graph.input(1, 1, each.complex, 0));
  }
  map.complex = graph.map(function, samples).is_complex();
  return map;
}

Traced Chain::add(std::string_view function, std::span<const Term> terms,
                  std::array<std::int64_t, 4> numbers) {
  return naming_the_line(terms[0], [&] {
    std::vector<int> arguments;
    for (const Term& term : terms) arguments.push_back(position_of(term));
    return append(shaped(function, arguments, numbers));
  });
}

std::vector<Traced> Chain::add_step(const char* function, std::initializer_list<Term> terms,
                                    fusion::StepOptions options) {
  return naming_the_line(*terms.begin(), [&] {
    const ops::OpSpec& spec = ops::find_spec(function);
    Link step{.kind = LinkKind::step, .function = function, .options = std::move(options)};
    for (const Term& term : terms) {
      step.arguments.push_back(position_of(term));
      step.complex |= links_[step.arguments.back()].complex;
    }
    DryRun call(step.options, {});
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const Link& input = links_[step.arguments[i]];
      const bool holds_indices = spec.inputs[i].kind == ops::Kind::indices;
      if (holds_indices && (input.cols != 1 || input.complex)) {
        throw ArgumentError(std::string(function) + ": expected a real column of pivots");
      }
      if (spec.is_vector(i) && input.cols != 1) {
        throw ArgumentError(std::string(function) + ": " + spec.inputs[i].name + " has " +
                            std::to_string(input.cols) + " columns, expected 1");
      }
      call.add_input(Array::contiguous(
          nullptr, holds_indices ? DType::int32 : dtype_of(step),
          spec.is_vector(i) ? Dims{input.rows} : Dims{input.rows, input.cols}, Device::cpu()));
    }
    spec.run(call);
    if (call.pivot_cause != nullptr) {
      origins_.push_back({line_of(*terms.begin()) + ": " + function, call.pivot_cause});
      step.step_number = static_cast<int>(origins_.size());
    }
    const int position = append(std::move(step)).position_;
    std::vector<Traced> results;
    for (Link& result : call.results) {
      result.arguments = {position};
      result.place = {std::ssize(results)};
      results.push_back(append(std::move(result)));
    }
    return results;
  });
}

namespace {

using fusion::Value;

/// Element (i, j) is the one at `position(i, j)` in the sources.
template <class Position>
Value gathered(fusion::Graph& graph, const Link& link, std::span<const Value> sources,
               const Position& position) {
  std::vector<int> positions;
  for (int i = 0; i < link.rows; ++i) {
    for (int j = 0; j < link.cols; ++j) positions.push_back(static_cast<int>(position(i, j)));
  }
  return graph.gather(static_cast<int>(link.rows), static_cast<int>(link.cols), sources, positions);
}

Value lowered(fusion::Graph& graph, const Link& link, std::vector<Value> in) {
  const auto rows = static_cast<int>(link.rows);
  const auto cols = static_cast<int>(link.cols);
  switch (link.kind) {
    case LinkKind::input:
      return graph.input(rows, cols, link.complex, 2);
    case LinkKind::number: {
      Value value = graph.filled(rows, cols, link.number.real());
      if (link.complex) value.im = graph.filled(rows, cols, link.number.imag()).re;
      return value;
    }
    case LinkKind::identity:
      in = {graph.constant(1, 2, false, {0, 1})};
      return gathered(graph, link, in, [](int i, int j) { return i == j; });
    case LinkKind::transpose:
      return in[0].transposed();
    case LinkKind::block:
      return gathered(graph, link, in, [&](int i, int j) {
        return (link.place[0] + i) * in[0].cols + link.place[1] + j;
      });
    case LinkKind::concat:
      return gathered(graph, link, in, [&](int i, int j) {
        return j < in[0].cols ? i * in[0].cols + j : in[0].size() + i * in[1].cols + j - in[0].cols;
      });
    case LinkKind::product:
      return graph.product(in[0], in[1]);
    default:
      for (Value& x : in) {
        x = gathered(graph, link, {&x, 1},
                     [&](int i, int j) { return i % x.rows * x.cols + j % x.cols; });
      }
      return graph.map(link.function, in);
  }
}

}  // namespace

void Chain::lower() {
  const auto fits = [](const Link& link) {
    return link.rows * link.cols > 0 && link.rows * link.cols <= kMostElementsInPass;
  };
  if (!std::ranges::all_of(links_, fits)) return;
  fusion::Graph graph(precision_, {});
  std::vector<std::vector<Value>> values;
  for (const Link& link : links_) {
    std::vector<Value> arguments;
    arguments.reserve(link.arguments.size());
    for (const int argument : link.arguments) arguments.push_back(values[argument][0]);
    if (link.kind == LinkKind::result) {
      values.push_back({values[link.arguments[0]][link.place[0]]});
    } else if (link.kind == LinkKind::step) {
      for (const char* number : {"rtol", "p"}) {
        const auto given = link.options.find(number);
        if (given != link.options.end()) arguments.push_back(graph.filled(1, 1, given->second));
      }
      values.push_back(graph.step({link.function, arguments, link.options, link.step_number}));
    } else {
      values.push_back({lowered(graph, link, arguments)});
    }
  }
  for (const int output : outputs_) graph.output(values[output][0], 2);
  pass_ = std::make_unique<const fusion::Compiled>(std::move(graph).finish());
}

Traced trace(const char* function, std::initializer_list<Term> terms,
             std::array<std::int64_t, 4> numbers) {
  return Chain::current().add(function, terms, numbers);
}

}  // namespace matstack::detail
