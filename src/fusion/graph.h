// Builds a program from operations on real and complex matrices. Both languages trace into this.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fusion/program.h"

namespace matstack::detail::fusion {

/// The most numbers in one matrix, and the most nodes in a program.
inline constexpr int kMostElements = 1 << 16;
inline constexpr int kMostNodes = 1 << 14;

/// One member's matrix, row by row.
struct Value {
  int rows = 0;
  int cols = 0;
  std::vector<Ref> re;
  /// Empty if it is real.
  std::vector<Ref> im;

  [[nodiscard]] bool is_complex() const { return !im.empty(); }
  [[nodiscard]] int size() const { return rows * cols; }
  [[nodiscard]] Value real() const { return {rows, cols, re, {}}; }
  [[nodiscard]] Value transposed() const;
};

/// An operation's options by name. A word is given by its position among the option's words.
using StepOptions = std::map<std::string, double, std::less<>>;

struct StepRequest {
  std::string_view function;
  std::vector<Value> inputs;
  StepOptions options{};
  /// If it is not 0, a failure here fails the member, and is reported with this number.
  int number = 0;
  /// A truth value. Where it is false, nothing will use the results.
  const Value* condition = nullptr;
};

/// Its functions throw ArgumentError for shapes that do not fit, and past the limits above.
class Graph {
 public:
  Graph(DType precision, Scan scan) : program_{.precision = precision, .scan = scan} {}

  [[nodiscard]] DType precision() const { return program_.precision; }

  Value input(int rows, int cols, bool complex, int axes);
  /// A complex element takes two of the numbers.
  Value constant(int rows, int cols, bool complex, std::vector<double> numbers);
  Value filled(int rows, int cols, double number);
  /// Picks elements by their positions in all the sources, one after another.
  Value gather(int rows, int cols, std::span<const Value> sources, std::span<const int> positions);
  /// One of MATSTACK_FOR_EACH_MAP, or real, imag, conj or complex, on arguments of one shape.
  Value map(std::string_view function, const std::vector<Value>& arguments);
  /// Folds each row by add, or if it is real by multiply, maximum or minimum.
  Value reduce(std::string_view function, const Value& x);
  Value product(const Value& a, const Value& b);
  /// Gives the results of one of the library's operations, and then its status. A tolerance must be
  /// among the inputs.
  std::vector<Value> step(const StepRequest& request);
  void output(const Value& value, int axes);

  Program finish() &&;

  // What the operations above are made of.

  Value real_map(Map map, const std::vector<Value>& arguments);
  Value imag(const Value& x);
  Value conj(const Value& x);
  Value as_complex(const Value& x);
  /// Returns all that the node makes.
  Value add_node(Node node);

 private:
  Value complex_map(std::string_view function, const std::vector<Value>& arguments);
  void add_term(Node& product, Value a, Value b, bool negated) const;

  Program program_;
};

Argument argument_of(const Value& value);
/// Takes rows × cols elements of `parts` numbers each from a run of numbers.
Value value_of(std::span<const Ref> numbers, int rows, int cols, int parts);

}  // namespace matstack::detail::fusion
