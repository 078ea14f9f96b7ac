// A kernel with a thread to a member: straight-line code, with a variable for each number.
//
// It is written from the outputs backwards, so that it holds only what something reads. A long sum
// is a loop, which makes its terms as it goes, so that they never all take up registers.
#include <algorithm>
#include <map>
#include <utility>

#include "fusion/kernel_writer.h"

namespace matstack::detail::fusion {
namespace {

/// Beyond these a thread spills too much, or the compiler takes too long, and a team is better.
constexpr int kMostLiveNumbers = 200;
constexpr int kMostOperations = 10000;
/// A sum of more terms is a loop, where that can be.
constexpr int kMostUnrolledTerms = 16;
/// An input that only loops read stays in device memory from this size. Staging it would leave room
/// for too few warps.
constexpr int kLeastStreamedBytes = 256;

/// The numbers that a loop reads, one in each round.
using Line = std::vector<Ref>;

Line row_of(const Argument& x, int i) {
  return {x.refs.begin() + i * x.cols, x.refs.begin() + (i + 1) * x.cols};
}

Line column_of(const Argument& x, int j) {
  Line line;
  for (int i = 0; i < x.rows; ++i) line.push_back(x.at(i, j));
  return line;
}

class ThreadWriter : KernelWriter {
 public:
  ThreadWriter(const Program& program, std::string_view layouts)
      : KernelWriter(program, layouts),
        needed_(program.nodes.size()),
        last_reader_(program.nodes.size()),
        is_streamed_(program.nodes.size()) {}

  std::optional<KernelSource> write() {
    reader_ = static_cast<int>(program_.nodes.size());
    const std::string ending = end_of_round();
    std::vector<std::string> blocks;
    while (--reader_ >= 0) {
      const Node& node = program_.nodes[reader_];
      if (needed_[reader_].empty()) continue;
      if (node.kind == NodeKind::step && node.step.quick == Quick::none && !is_light(node.step)) {
        return std::nullopt;
      }
      blocks.push_back(statements_for(node));
      if (operations_ > kMostOperations) return std::nullopt;
    }
    if (most_live_numbers() > kMostLiveNumbers) return std::nullopt;
    std::string round;
    for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) round += *block;
    return with_transfers(round, ending);
  }

 private:
  // Naming numbers.

  [[nodiscard]] Ref source_of(Ref ref) const {
    for (;;) {
      const Node& node = program_.nodes[ref.node];
      if (node.kind != NodeKind::map || (node.map != Map::copy && node.map != Map::to_index)) {
        return ref;
      }
      ref = node.arguments[0].refs[ref.element];
    }
  }

  std::string name(Ref given) {
    const Ref ref = source_of(given);
    const Node& node = program_.nodes[ref.node];
    if (node.kind == NodeKind::constant) return literal(node.constants[ref.element]);
    needed_[ref.node].insert(ref.element);
    last_reader_[ref.node] = std::max(last_reader_[ref.node], reader_);
    return variable(ref);
  }

  [[nodiscard]] std::string variable(Ref ref) const {
    const NodeKind kind = program_.nodes[ref.node].kind;
    const bool in_array = kind == NodeKind::input || kind == NodeKind::step;
    return cat("v", ref.node, in_array ? "[" : "_", ref.element, in_array ? "]" : "");
  }

  [[nodiscard]] int most_live_numbers() const {
    std::vector<int> changes(program_.nodes.size() + 2);
    for (std::size_t id = 0; id < program_.nodes.size(); ++id) {
      const int input = input_of_[id];
      if (needed_[id].empty() || (input >= 0 && !program_.is_carry(input))) continue;
      const auto count = static_cast<int>(needed_[id].size());
      changes[id] += count;
      // A map's numbers take the registers of those that it reads.
      const auto last = static_cast<std::size_t>(last_reader_[id]);
      const bool in_place = last < needed_.size() && program_.nodes[last].kind == NodeKind::map;
      changes[in_place ? last : last + 1] -= count;
    }
    int most = 0;
    int live = 0;
    for (const int change : changes) most = std::max(most, live += change);
    return most;
  }

  // Loops.

  /// The lines that make a line of a map's or a short product's numbers. Nothing for any other.
  [[nodiscard]] std::optional<std::vector<Line>> parents_of(const Line& line) const {
    const Node& node = program_.nodes[line[0].node];
    std::vector<Line> parents;
    const auto add = [&](const auto& pick) {
      Line& parent = parents.emplace_back();
      for (const Ref ref : line)
        parent.push_back(pick(ref.element / node.cols, ref.element % node.cols));
    };
    if (node.kind != NodeKind::map && node.kind != NodeKind::product) return std::nullopt;
    const int terms = node.kind == NodeKind::product ? node.terms() : 0;
    for (int term = 0; term < terms; ++term) {
      const Argument& a = node.arguments[2 * term];
      if (a.cols > kMostUnrolledTerms) return std::nullopt;
      for (int k = 0; k < a.cols; ++k) {
        add([&](int i, int) { return a.at(i, k); });
        add([&](int, int j) { return node.arguments[2 * term + 1].at(k, j); });
      }
    }
    for (std::size_t which = 2 * terms; which < node.arguments.size(); ++which) {
      add([&](int i, int j) { return node.arguments[which].refs[i * node.cols + j]; });
    }
    return parents;
  }

  [[nodiscard]] Line resolved(Line line) const {
    for (Ref& ref : line) ref = source_of(ref);
    return line;
  }

  static bool is_constant(const Line& line) {
    return std::ranges::count(line, line[0]) == std::ssize(line);
  }

  /// `budget` bounds the numbers that one round makes for it.
  bool can_stream(const Line& given, int& budget) const {
    const Line line = resolved(given);
    if (is_constant(line)) return true;
    if (--budget < 0 || std::ranges::count(line, line[0].node, &Ref::node) != std::ssize(line)) {
      return false;
    }
    const int input = input_of_[line[0].node];
    if (input >= 0 || program_.nodes[line[0].node].kind == NodeKind::constant) {
      const bool in_registers =
          input >= 0 && (program_.is_carry(input) || layouts_[input] == kNumber);
      return !in_registers && as_strided({1, static_cast<int>(line.size()), 1, line}).has_value();
    }
    const auto parents = parents_of(line);
    return parents && std::ranges::all_of(
                          *parents, [&](const Line& parent) { return can_stream(parent, budget); });
  }

  [[nodiscard]] bool is_loop(const std::vector<Line>& lines) const {
    return std::ssize(lines[0]) > kMostUnrolledTerms &&
           std::ranges::all_of(lines, [&](const Line& line) {
             int budget = 64;
             return can_stream(line, budget);
           });
  }

  struct Loop {
    std::string body;
    std::map<std::string, std::string> variables;
  };

  /// The variable of a line's number in round k.
  std::string stream(const Line& given, Loop& loop) {
    const Line line = resolved(given);
    if (is_constant(line)) return name(line[0]);
    const Node& node = program_.nodes[line[0].node];
    std::string expression;
    if (node.kind == NodeKind::input || node.kind == NodeKind::constant) {
      is_streamed_[line[0].node] = true;
      expression = cat("v", line[0].node, "[", line[0].element, " + k * ",
                       line[1].element - line[0].element, "]");
    } else {
      const std::vector<Line> lines = *parents_of(line);
      std::vector<std::string> parents;
      parents.reserve(lines.size());
      for (const Line& parent : lines) parents.push_back(stream(parent, loop));
      expression = node.kind == NodeKind::map ? call(node.map, parents) : short_sum(node, parents);
    }
    const auto [found, is_new] =
        loop.variables.try_emplace(expression, cat("t", loop.variables.size()));
    if (is_new) loop.body += cat("const S ", found->second, " = ", expression, ";\n");
    return found->second;
  }

  static std::string loop_over(int first, int end, const Loop& loop) {
    return cat("#pragma unroll 4\nfor (int k = ", first, "; k < ", end, "; ++k) {\n", loop.body,
               "}\n");
  }

  // Nodes.

  std::string call(Map map, const std::vector<std::string>& arguments) {
    ++operations_;
    std::string text = use_map(map);
    for (const std::string& argument : arguments) {
      text += cat(&argument == arguments.data() ? "(" : ", ", argument);
    }
    return text + ")";
  }

  std::string add_product(const std::string& sum, bool negated, const std::string& a,
                          const std::string& b) {
    ++operations_;
    return cat("::fma(", negated ? "-" : "", a, ", ", b, ", ", sum, ")");
  }

  std::string short_sum(const Node& node, const std::vector<std::string>& factors) {
    std::string sum = "S(0)";
    auto next = factors.begin();
    for (int term = 0; term < node.terms(); ++term) {
      for (int k = 0; k < node.arguments[2 * term].cols; ++k, next += 2) {
        sum = add_product(sum, node.negated[term], next[0], next[1]);
      }
    }
    return node.has_addend() ? cat(sum, node.negated.back() ? " - " : " + ", *next) : sum;
  }

  std::string statements_for(const Node& node) {
    if (node.kind == NodeKind::product) return product(node);
    if (node.kind == NodeKind::reduce) return reduction(node);
    if (node.kind == NodeKind::step) return step(node);
    std::string text;
    for (const int at : node.kind == NodeKind::map ? needed_[reader_] : std::set<int>()) {
      std::vector<std::string> arguments;
      arguments.reserve(node.arguments.size());
      for (const Argument& argument : node.arguments) arguments.push_back(name(argument.refs[at]));
      text += cat("const S ", variable({reader_, at}), " = ", call(node.map, arguments), ";\n");
    }
    return text;
  }

  std::string product(const Node& node) {
    const std::set<int>& needed = needed_[reader_];
    std::string text;
    for (const int at : needed) text += cat("S ", variable({reader_, at}), " = 0;\n");
    for (int term = 0; term < node.terms(); ++term) {
      std::vector<Line> lines;
      for (const int at : needed) {
        lines.push_back(row_of(node.arguments[2 * term], at / node.cols));
        lines.push_back(column_of(node.arguments[2 * term + 1], at % node.cols));
      }
      const auto add_round = [&](std::string& to, const auto& name_of) {
        auto line = lines.begin();
        for (const int at : needed) {
          const std::string a = name_of(*line++);
          const std::string b = name_of(*line++);
          const std::string sum = variable({reader_, at});
          to += cat(sum, " = ", add_product(sum, node.negated[term], a, b), ";\n");
        }
      };
      const int depth = node.arguments[2 * term].cols;
      if (is_loop(lines)) {
        Loop loop;
        add_round(loop.body, [&](const Line& line) { return stream(line, loop); });
        text += loop_over(0, depth, loop);
        continue;
      }
      for (int k = 0; k < depth && operations_ <= kMostOperations; ++k) {
        add_round(text, [&](const Line& line) { return name(line[k]); });
      }
    }
    for (const int at : node.has_addend() ? needed : std::set<int>()) {
      text +=
          cat(variable({reader_, at}),
              node.negated.back() ? " -= " : " += ", name(node.arguments.back().refs[at]), ";\n");
    }
    return text;
  }

  std::string reduction(const Node& node) {
    std::string text;
    for (const int at : needed_[reader_]) {
      const Line line = row_of(node.arguments[0], at);
      const std::string total = variable({reader_, at});
      const auto take = [&](const std::string& number) {
        return cat(total, " = ", call(node.map, {total, number}), ";\n");
      };
      if (is_loop({line})) {
        Loop loop;
        const std::string number = stream(line, loop);
        loop.body += cat("if (k == 0) ", total, " = ", number, "; else ", take(number));
        text += cat("S ", total, " = 0;\n", loop_over(0, static_cast<int>(line.size()), loop));
        continue;
      }
      text += cat("S ", total, " = ", name(line[0]), ";\n");
      for (std::size_t k = 1; k < line.size(); ++k) text += take(name(line[k]));
    }
    return text;
  }

  std::string step(const Node& node) {
    const Step& own = node.step;
    std::vector<Strided> places;
    std::string arrays, copies, pointers, copied_pointers;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const Argument& argument = node.arguments[i];
      places.push_back({0, 0, argument.cols * argument.parts, argument.parts, 1});
      if (own.conditional && i + 1 == node.arguments.size()) break;
      std::string numbers;
      for (int at = 0; at < std::ssize(argument.refs); ++at) {
        const int element = at / argument.parts;
        const bool is_read =
            i > 0 || !own.reads_lower || element % argument.cols <= element / argument.cols;
        numbers += cat(is_read ? name(argument.refs[at]) : "0", ", ");
      }
      arrays += cat("S a", i, "[] = {", numbers, "};\n");
      copies += cat("S b", i, "[] = {", numbers, "};\n");
      pointers += cat("a", i, ", ");
      copied_pointers += cat("b", i, ", ");
      operations_ += static_cast<int>(argument.refs.size()) * 4;
    }
    define_step(reader_, places, Runner::thread);

    // What a function that is not inlined reads and writes cannot stay in registers.
    const std::string kernel =
        cat("{\n", copies, "S found[", node.size(), "];\nstep", reader_, "(", copied_pointers,
            "found);\nMATSTACK_UNROLL\nfor (int i = 0; i < ", node.size(),
            "; ++i) made[i] = found[i];\n}\n");
    const std::string condition =
        own.conditional ? cat("if (", name(node.arguments.back().refs[0]), " != 0) ") : "";
    const std::string quick =
        own.quick == Quick::none
            ? ""
            : cat(arrays, quick_step(node, places, "0", 1), "if (!quick.is_sound()) ");
    return cat("S v", reader_, "[", node.size(), "] = {};\n", condition, "{\nS* const made = v",
               reader_, ";\n", quick, kernel, "}\n");
  }

  // Inputs and outputs. Each has an area of the warp's stage, with a slot for each member.

  /// An odd count of units, so that the threads' accesses fall on different banks.
  [[nodiscard]] int pitch_of(std::size_t index) const {
    return (port(index).size() / unit_of(index) | 1) * unit_of(index);
  }

  /// Takes an area from `used`, and gives the rest of a statement that moves it.
  std::pair<std::string, std::string> take_area(std::size_t index, int& used) {
    const std::string area = cat("stage + ", used);
    used += 32 * pitch_of(index);
    stage_scalars_ = std::max(stage_scalars_, used);
    return {area, cat("(", area, " + warp.lane() * ", pitch_of(index), ")")};
  }

  /// The numbers of each output. They are named before anything else, since that makes them needed.
  std::string end_of_round() {
    std::string text;
    if (program_.failure >= 0) {
      text += cat("if (failure == 0) failure = ", name({program_.failure, 0}), ";\n");
    }
    for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
      text += cat("const S out", i, "[] = {");
      for (int at = 0; at < program_.outputs[i].size(); ++at) {
        text += cat(name({program_.outputs[i].node, at}), ", ");
      }
      text += "};\n";
    }
    return text;
  }

  static std::string copy(const std::string& to, const std::string& from, int size) {
    return cat("MATSTACK_UNROLL\nfor (int i = 0; i < ", size, "; ++i) ", to, "[i] = ", from,
               "[i];\n");
  }

  std::string store_outputs(std::size_t first, std::size_t end, int used, const char* round) {
    std::string writes, stores;
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t index = output_port(i);
      const auto [area, slot] = take_area(index, used);
      writes += copy(slot, program_.is_carry(i) ? cat("v", program_.inputs[i].node) : cat("out", i),
                     port(index).size());
      stores += cat("warp.store<", shape_of(index), ", ", pitch_of(index), ">(arguments.ports[",
                    index, "], ", area, ", ", round, ");\n");
    }
    return first == end ? "" : cat("warp.sync();\n", writes, "warp.sync();\n", stores);
  }

  /// Adds to `loads` what fetches an input, and returns its declaration.
  std::string declare_input(std::size_t i, int& used, std::string& loads) {
    const Port& own = program_.inputs[i];
    const std::string place = cat("arguments.ports[", i, "]");
    const char* const round = program_.is_item(i) ? "round" : "0";
    if (layouts_[i] == kNumber) {
      return cat("S v", own.node, "[] = {number_of<S>(", place, ", 0), number_of<S>(", place,
                 ", 1)};\n");
    }
    std::string numbers;
    const bool only_streamed = needed_[own.node].empty() && !program_.is_carry(i);
    if (is_shared(i)) {
      numbers = cat("(block + ", add_shared_input(i), ")");
    } else if (only_streamed && layouts_[i] == kDense &&
               own.size() * scalar_bytes_ >= kLeastStreamedBytes) {
      numbers = cat("static_cast<const S*>(", place, ".data) + warp.member() * ", own.size(), " + ",
                    round, " * ", place, ".round_stride");
    } else {
      const auto [area, slot] = take_area(i, used);
      loads += cat("warp.load<", shape_of(i), ", ", pitch_of(i), ">(", area, ", ", place, ", ",
                   round, ");\n");
      numbers = slot;
    }
    if (!program_.is_carry(i)) return cat("const S* const v", own.node, " = ", numbers, ";\n");
    return cat("S v", own.node, "[", own.size(), "];\n",
               copy(cat("v", own.node), numbers, own.size()));
  }

  std::optional<KernelSource> with_transfers(const std::string& round, const std::string& ending) {
    std::string early_loads, body, item_loads, items;
    for (std::size_t id = 0; id < program_.nodes.size(); ++id) {
      if (!is_streamed_[id] || input_of_[id] >= 0) continue;
      body += cat("const S* const v", id, " = ", add_constants(program_.nodes[id]), ";\n");
    }
    const auto is_read = [&](std::size_t i) {
      return !needed_[program_.inputs[i].node].empty() || is_streamed_[program_.inputs[i].node];
    };
    const auto carries = static_cast<std::size_t>(program_.scan.carries);
    const std::size_t inputs = program_.inputs.size();
    const std::size_t outputs = program_.outputs.size();
    int used = 0;
    for (std::size_t i = carries + program_.scan.items; i < inputs; ++i) {
      if (is_read(i)) body += declare_input(i, used, early_loads);
    }
    if (program_.scan.items == 0) {
      body += round + ending + store_outputs(0, outputs, 0, "0");
      return assemble(1, stage_scalars_, early_loads, body);
    }

    // A scan's constants keep their areas. Everything else takes turns in the rest of the stage.
    const int kept = used;
    for (std::size_t i = 0; i < carries; ++i) body += declare_input(i, used, early_loads);
    used = kept;
    for (std::size_t i = carries; program_.is_item(i); ++i) {
      if (is_read(i)) items += declare_input(i, used, item_loads);
    }
    body +=
        cat("#pragma unroll 1\nfor (std::int64_t round = 0; round < arguments.rounds; ++round) {\n",
            "warp.sync();\n", item_loads, "warp.loaded();\n", items, round, ending,
            store_outputs(carries, outputs, kept, "round"));
    for (std::size_t i = 0; i < carries; ++i) {
      body += copy(cat("v", program_.inputs[i].node), cat("out", i), program_.inputs[i].size());
    }
    body += "}\n" + store_outputs(0, carries, kept, "0");
    return assemble(1, stage_scalars_, early_loads, body);
  }

  /// For each node, the numbers that have variables.
  std::vector<std::set<int>> needed_;
  std::vector<int> last_reader_;
  std::vector<bool> is_streamed_;
  /// The node that is being written.
  int reader_ = 0;
  int operations_ = 0;
  int stage_scalars_ = 0;
};

}  // namespace

std::optional<KernelSource> write_for_threads(const Program& program, std::string_view layouts) {
  return ThreadWriter(program, layouts).write();
}

}  // namespace matstack::detail::fusion
