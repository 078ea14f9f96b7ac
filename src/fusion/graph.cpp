#include "fusion/graph.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "matstack/error.h"

namespace matstack::detail::fusion {
namespace {

std::string shape_of(const Value& x) { return to_string(Dims{x.rows, x.cols}); }

void require_size(std::int64_t rows, std::int64_t cols) {
  if (rows > 0 && cols > 0 && rows * cols <= kMostElements) return;
  throw ArgumentError("a fused matrix has shape " + to_string(Dims{rows, cols}) +
                      ", expected 1 to " + std::to_string(kMostElements) + " numbers");
}

Map find_map(std::string_view name, std::size_t arity) {
  const auto* const found = std::ranges::find(kMaps, name, &MapTraits::name);
  if (found == kMaps.end() || found->arity != static_cast<int>(arity)) {
    throw ArgumentError("there is no elementwise function " + std::string(name) + " of " +
                        std::to_string(arity) + " arguments");
  }
  return static_cast<Map>(found - kMaps.begin());
}

}  // namespace

Value Value::transposed() const {
  Value result{cols, rows, re, im};
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      result.re[j * rows + i] = re[i * cols + j];
      if (is_complex()) result.im[j * rows + i] = im[i * cols + j];
    }
  }
  return result;
}

Argument argument_of(const Value& value) {
  Argument argument{value.rows, value.cols, value.is_complex() ? 2 : 1, {}};
  for (int i = 0; i < value.size(); ++i) {
    argument.refs.push_back(value.re[i]);
    if (value.is_complex()) argument.refs.push_back(value.im[i]);
  }
  return argument;
}

Value value_of(std::span<const Ref> numbers, int rows, int cols, int parts) {
  Value value{rows, cols, {}, {}};
  for (int i = 0; i < rows * cols; ++i) {
    value.re.push_back(numbers[i * parts]);
    if (parts == 2) value.im.push_back(numbers[i * parts + 1]);
  }
  return value;
}

Value Graph::add_node(Node node) {
  require_size(node.rows, node.cols);
  const auto id = static_cast<int>(program_.nodes.size());
  if (id == kMostNodes) {
    throw ArgumentError("the chain has more than " + std::to_string(kMostNodes) + " operations");
  }
  Value value{node.rows, node.cols, {}, {}};
  for (int i = 0; i < node.size(); ++i) value.re.push_back({id, i});
  program_.nodes.push_back(std::move(node));
  return value;
}

Value Graph::input(int rows, int cols, bool complex, int axes) {
  require_size(rows, cols);
  const int parts = complex ? 2 : 1;
  const Value numbers = add_node({NodeKind::input, rows, cols * parts});
  program_.inputs.push_back({numbers.re[0].node, rows, cols, parts, axes});
  return value_of(numbers.re, rows, cols, parts);
}

Value Graph::constant(int rows, int cols, bool complex, std::vector<double> numbers) {
  const int parts = complex ? 2 : 1;
  Node node{NodeKind::constant, rows, cols * parts};
  node.constants = std::move(numbers);
  return value_of(add_node(std::move(node)).re, rows, cols, parts);
}

Value Graph::filled(int rows, int cols, double number) {
  require_size(rows, cols);
  return {rows, cols, std::vector<Ref>(rows * cols, constant(1, 1, false, {number}).re[0]), {}};
}

Value Graph::gather(int rows, int cols, std::span<const Value> sources,
                    std::span<const int> positions) {
  require_size(rows, cols);
  const bool complex = std::ranges::any_of(sources, &Value::is_complex);
  Value all;
  for (const Value& given : sources) {
    const Value source = complex ? as_complex(given) : given;
    all.re.insert(all.re.end(), source.re.begin(), source.re.end());
    all.im.insert(all.im.end(), source.im.begin(), source.im.end());
  }
  Value result{rows, cols, {}, {}};
  for (const int position : positions) {
    result.re.push_back(all.re.at(position));
    if (complex) result.im.push_back(all.im[position]);
  }
  return result;
}

Value Graph::imag(const Value& x) {
  return x.is_complex() ? Value{x.rows, x.cols, x.im, {}} : filled(x.rows, x.cols, 0);
}

Value Graph::conj(const Value& x) {
  if (!x.is_complex()) return x;
  return {x.rows, x.cols, x.re, real_map(Map::negative, {imag(x)}).re};
}

Value Graph::as_complex(const Value& x) { return {x.rows, x.cols, x.re, imag(x).re}; }

Value Graph::real_map(Map map, const std::vector<Value>& arguments) {
  Node node{
      .kind = NodeKind::map, .rows = arguments[0].rows, .cols = arguments[0].cols, .map = map};
  for (const Value& argument : arguments) node.arguments.push_back(argument_of(argument));
  return add_node(std::move(node));
}

Value Graph::map(std::string_view function, const std::vector<Value>& arguments) {
  const Value& x = arguments.at(0);
  for (const Value& other : arguments) {
    if (other.rows != x.rows || other.cols != x.cols) {
      throw ArgumentError(std::string(function) + ": shapes " + shape_of(x) + " and " +
                          shape_of(other) + " differ");
    }
  }
  if (function == "real") return x.real();
  if (function == "imag") return imag(x);
  if (function == "conj") return conj(x);
  if (function == "complex") return {x.rows, x.cols, x.re, arguments.at(1).re};
  const Map map = find_map(function, arguments.size());
  if (std::ranges::any_of(arguments, &Value::is_complex)) return complex_map(function, arguments);
  return real_map(map, arguments);
}

Value Graph::reduce(std::string_view function, const Value& x) {
  const Map map = find_map(function, 2);
  if (x.is_complex()) {
    if (map != Map::add) throw TypeError(std::string(function) + ": expected real numbers");
    return {x.rows, 1, reduce(function, x.real()).re, reduce(function, imag(x)).re};
  }
  if (map != Map::add && map != Map::multiply && map != Map::maximum && map != Map::minimum) {
    throw ArgumentError("there is no reduction by " + std::string(function));
  }
  return x.cols == 1 ? x : add_node({NodeKind::reduce, x.rows, 1, {argument_of(x)}, map});
}

void Graph::add_term(Node& product, Value a, Value b, bool negated) const {
  const auto is_negation = [&](Ref ref) {
    const Node& node = program_.nodes[ref.node];
    return node.kind == NodeKind::map && node.map == Map::negative;
  };
  for (Value* factor : {&a, &b}) {
    while (std::ranges::all_of(factor->re, is_negation)) {
      for (Ref& ref : factor->re) ref = program_.nodes[ref.node].arguments[0].refs[ref.element];
      negated = !negated;
    }
    product.arguments.push_back(argument_of(*factor));
  }
  product.negated.push_back(negated);
}

Value Graph::product(const Value& a, const Value& b) {
  if (a.cols != b.rows) {
    throw ArgumentError("matmul: b has shape " + shape_of(b) + ", expected " +
                        std::to_string(a.cols) + " rows");
  }
  Node re{NodeKind::product, a.rows, b.cols};
  Node im = re;
  add_term(re, a.real(), b.real(), false);
  if (a.is_complex() && b.is_complex()) add_term(re, imag(a), imag(b), true);
  if (a.is_complex()) add_term(im, imag(a), b.real(), false);
  if (b.is_complex()) add_term(im, a.real(), imag(b), false);
  Value result = add_node(std::move(re));
  if (im.terms() > 0) result.im = add_node(std::move(im)).re;
  return result;
}

void Graph::output(const Value& value, int axes) {
  Argument numbers = argument_of(value);
  const int parts = std::exchange(numbers.parts, 1);
  numbers.cols *= parts;
  const int id = add_node({NodeKind::map, numbers.rows, numbers.cols, {numbers}}).re[0].node;
  program_.outputs.push_back({id, value.rows, value.cols, parts, axes});
}

Program Graph::finish() && {
  const Scan scan = program_.scan;
  bool fits = scan.carries + scan.items <= std::ssize(program_.inputs) &&
              scan.carries <= std::ssize(program_.outputs) && (scan.items > 0 || scan.carries == 0);
  for (int i = 0; fits && i < scan.carries; ++i) {
    const Port &before = program_.inputs[i], &after = program_.outputs[i];
    fits = before.rows == after.rows && before.cols == after.cols && before.parts == after.parts;
  }
  if (!fits) throw ArgumentError("scan: the step changes the shape or the type of the carry");
  optimise(program_);
  return std::move(program_);
}

}  // namespace matstack::detail::fusion
