// A kernel with a team to a member. Each node is a loop over the member's workspace in shared
// memory, and the warp meets after it.
#include <algorithm>
#include <bit>
#include <numeric>

#include "fusion/kernel_writer.h"

namespace matstack::detail::fusion {
namespace {

/// Teams grow until a warp's workspaces take no more than this, so that enough warps are resident.
constexpr int kBytesPerWarp = 16 << 10;
/// The driver reserves a kernel's local memory for every thread that a card can hold.
constexpr int kMostLocalBytes = 1 << 10;
constexpr int kLeastTeamSize = 4;
constexpr int kMostShareSide = 4;

class TeamWriter : KernelWriter {
 public:
  TeamWriter(const Program& program, std::string_view layouts)
      : KernelWriter(program, layouts), in_block_(program.nodes.size()) {}

  std::optional<KernelSource> write() {
    lay_out();
    std::string early_loads, item_loads, round;
    for (std::size_t i = 0; i < program_.inputs.size(); ++i) {
      const int id = program_.inputs[i].node;
      if (!is_live_input(i) || in_block_[id]) continue;
      (program_.is_item(i) ? item_loads : early_loads) += load(i, id);
    }
    for (int id = 0; id < std::ssize(program_.nodes); ++id) {
      const Node& node = program_.nodes[id];
      if (node.live.empty() || node.arguments.empty()) continue;
      round += node.kind == NodeKind::product ? product(id, node)
               : node.kind == NodeKind::step  ? step(id, node)
                                              : map(id, node);
      round += "warp.sync();\n";
    }
    if (program_.failure >= 0) {
      round += cat("if (failure == 0) failure = *(", address({program_.failure, 0}), ");\n");
    }

    const auto carries = static_cast<std::size_t>(program_.scan.carries);
    std::string body = cat("S* const own = stage + warp.slot() * ", pitch_, ";\n");
    if (program_.scan.items > 0) {
      body += cat(
          "#pragma unroll 1\nfor (std::int64_t round = 0; round < arguments.rounds; ++round) {\n",
          item_loads, "warp.loaded();\n");
    }
    body += round;
    for (std::size_t i = carries; i < program_.outputs.size(); ++i) {
      body += store(i, program_.outputs[i].node);
    }
    for (std::size_t i = 0; i < carries; ++i) {
      body += cat(share(program_.inputs[i].size()), "(", address({program_.inputs[i].node, 0}),
                  ")[at] = (", address({program_.outputs[i].node, 0}), ")[at];\n");
    }
    if (program_.scan.items > 0) body += "warp.sync();\n}\n";
    for (std::size_t i = 0; i < carries; ++i) body += store(i, program_.inputs[i].node);
    return assemble(team_size_, 32 / team_size_ * pitch_, early_loads, body);
  }

 private:
  [[nodiscard]] int aligned(int scalars) const {
    const int unit = 16 / scalar_bytes_;
    return (scalars + unit - 1) / unit * unit;
  }

  [[nodiscard]] Runner runner_of(const Step& step) const {
    if (step.quick == Quick::none) return is_light(step) ? Runner::thread : Runner::team;
    const bool fits = kernel_for(step, program_.precision).scratch_bytes <= kMostLocalBytes;
    return fits ? Runner::thread : Runner::thread_with_scratch;
  }

  void lay_out() {
    const std::size_t count = program_.nodes.size();
    std::vector<int> order, sizes(count), in_block_at(count);
    std::vector<bool> kept(count);
    for (int id = 0; id < std::ssize(program_.nodes); ++id) {
      const Node& node = program_.nodes[id];
      if (node.live.empty()) continue;
      const int input = input_of_[id];
      in_block_[id] =
          node.kind == NodeKind::constant || (input >= 0 && !program_.is_carry(input) &&
                                              (is_shared(input) || layouts_[input] == kNumber));
      if (in_block_[id]) {
        in_block_at[id] = add_to_whole_block(node, input);
        continue;
      }
      // A step's scratch follows its results, and all inputs are loaded at the start.
      sizes[id] = aligned(node.size());
      if (node.kind == NodeKind::step && runner_of(node.step) != Runner::thread) {
        sizes[id] +=
            aligned(kernel_for(node.step, program_.precision).scratch_bytes / scalar_bytes_);
      }
      order.insert(input >= 0 ? order.begin() : order.end(), id);
      kept[id] = input >= 0 && program_.scan.items > 0;
    }
    for (const Port& output : program_.outputs) kept[output.node] = true;
    if (program_.failure >= 0) kept[program_.failure] = true;
    const Allocation allocation = allocate(program_, order, sizes, kept);
    offsets_ = allocation.offsets;
    for (std::size_t id = 0; id < count; ++id) offsets_[id] += in_block_at[id];

    const auto roomy =
        static_cast<unsigned>(32 * allocation.size * scalar_bytes_ / kBytesPerWarp + 1);
    team_size_ = std::clamp(static_cast<int>(std::bit_ceil(roomy)), kLeastTeamSize, 32);
    // Teams that are an odd multiple of their size apart fall on different banks.
    pitch_ = ((allocation.size + team_size_ - 1) / team_size_ | 1) * team_size_;
  }

  int add_to_whole_block(const Node& node, int input) {
    if (input >= 0 && layouts_[input] != kNumber) return add_shared_input(input);
    const int offset = add_to_block(node.size());
    block_loads_ += cat("for (int at = threadIdx.x; at < ", node.size(),
                        "; at += blockDim.x) block[", offset, " + at] = ",
                        input >= 0 ? cat("number_of<S>(arguments.ports[", input, "], at)")
                                   : add_constants(node) + "[at]",
                        ";\n");
    return offset;
  }

  [[nodiscard]] std::string address(Ref ref) const {
    return cat(in_block_[ref.node] ? "block + " : "own + ", offsets_[ref.node] + ref.element);
  }
  [[nodiscard]] std::string numbers(const Argument& argument) const {
    const Strided place = *as_strided(argument);
    return cat("Numbers<S>{", address({place.node, place.offset}), ", ", place.row_stride, ", ",
               place.col_stride, ", 0}");
  }
  [[nodiscard]] std::string share(int count) const {
    return cat("for (int at = warp.rank(); at < ", count, "; at += ", team_size_, ") ");
  }

  [[nodiscard]] std::string load(std::size_t input, int id) const {
    if (layouts_[input] == kNumber) {
      return cat(share(port(input).size()), "stage[warp.slot() * ", pitch_, " + ", offsets_[id],
                 " + at] = number_of<S>(arguments.ports[", input, "], at);\n");
    }
    return cat("warp.load<", shape_of(input, pitch_), ", ", pitch_, ">(stage + ", offsets_[id],
               ", arguments.ports[", input, "], ", program_.is_item(input) ? "round" : "0", ");\n");
  }
  [[nodiscard]] std::string store(std::size_t output, int id) const {
    const std::size_t index = output_port(output);
    return cat("warp.store<", shape_of(index, pitch_), ", ", pitch_, ">(arguments.ports[", index,
               "], stage + ", offsets_[id], ", ", program_.is_stacked(output) ? "round" : "0",
               ");\n");
  }

  /// An argument's number at `position`.
  std::string read(const Argument& argument, const std::string& position) {
    if (const auto place = as_strided(argument)) {
      if (place->row_stride == argument.cols * place->col_stride) {
        return cat("(", address({place->node, place->offset}), ")[", position, " * ",
                   place->col_stride, "]");
      }
      return cat(numbers(argument), "(", position, " / ", argument.cols, ", ", position, " % ",
                 argument.cols, ")");
    }
    std::vector<std::string> entries;
    for (const Ref ref : argument.refs) {
      const int offset =
          program_.nodes[ref.node].live.empty() ? 0 : offsets_[ref.node] + ref.element;
      entries.push_back(cat(in_block_[ref.node] ? ~offset : offset));
    }
    const std::string entry = cat(add_table("int", entries), "[", position, "]");
    return cat("(", entry, " < 0 ? block[~", entry, "] : own[", entry, "])");
  }

  std::string map(int id, const Node& node) {
    const std::string result = cat("(", address({id, 0}), ")[at]");
    if (node.kind == NodeKind::reduce) {
      const int length = node.arguments[0].cols;
      return cat(
          share(node.rows), "{\nS total = 0;\nfor (int k = 0; k < ", length,
          "; ++k) {\nconst S number = ", read(node.arguments[0], cat("(at * ", length, " + k)")),
          ";\ntotal = k == 0 ? number : ", use_map(node.map), "(total, number);\n}\n", result,
          " = total;\n}\n");
    }
    std::string text = cat(share(node.size()), result, " = ", use_map(node.map));
    for (const Argument& argument : node.arguments) {
      text += cat(&argument == node.arguments.data() ? "(" : ", ", read(argument, "at"));
    }
    return text + ");\n";
  }

  std::string product(int id, const Node& node) {
    const auto shares = [&](int height, int width) {
      return ((node.rows - 1) / height + 1) * ((node.cols - 1) / width + 1);
    };
    // A read of shared memory costs about as much as two multiplications.
    const auto cost = [&](int height, int width) {
      return ((shares(height, width) - 1) / team_size_ + 1) *
             (2 * (height + width) + height * width);
    };
    int height = 1, width = 1;
    for (int rows = 1; rows <= kMostShareSide + 2; ++rows) {
      for (int cols = 1; cols <= kMostShareSide; ++cols) {
        if (cost(rows, cols) < cost(height, width)) height = rows, width = cols;
      }
    }
    std::string text = cat(share(shares(height, width)), "{\nSums<S, ", node.rows, ", ", node.cols,
                           ", ", height, ", ", width, "> sums(at);\n");
    for (int term = 0; term < node.terms(); ++term) {
      text += cat("sums.add<", node.arguments[2 * term].cols, ", ", bool{node.negated[term]}, ">(",
                  numbers(node.arguments[2 * term]), ", ", numbers(node.arguments[2 * term + 1]),
                  ");\n");
    }
    if (node.has_addend()) {
      text +=
          cat("sums.add<", bool{node.negated.back()}, ">(", numbers(node.arguments.back()), ");\n");
    }
    return cat(text, "sums.store(", address({id, 0}), ");\n}\n");
  }

  std::string step(int id, const Node& node) {
    const Step& own = node.step;
    std::vector<Strided> places;
    std::string text, pointers;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      places.push_back(*as_strided(node.arguments[i]));
      places[i].imag_offset = places[i].imag_distance(offsets_);
      const std::string start = address({places[i].node, places[i].offset});
      if (own.conditional && i + 1 == node.arguments.size()) {
        text = cat("if (warp.any_of(*(", start, ") != 0)) {\n", text);
        break;
      }
      text += cat("S* const a", i, " = ", start, ";\n");
      pointers += cat("a", i, ", ");
    }
    const Runner runner = runner_of(own);
    define_step(id, places, runner);
    pointers += runner == Runner::thread ? "made" : cat("made, made + ", aligned(node.size()));
    text = cat(own.conditional ? "" : "{\n", text, "S* const made = ", address({id, 0}), ";\n");
    if (runner == Runner::team) return cat(text, "step", id, "(warp, ", pointers, ");\n}\n");
    if (own.quick != Quick::none) {
      text += cat(quick_step(node, places, "warp.rank()", team_size_),
                  "warp.sync();\nif (team_max(warp, S(!quick.is_sound())) != 0)\n");
    }
    return cat(text, "if (warp.rank() == 0) step", id, "(", pointers, ");\n}\n");
  }

  /// Whether each node is in the block's memory, rather than in each member's.
  std::vector<bool> in_block_;
  std::vector<int> offsets_;
  int team_size_ = 0;
  int pitch_ = 0;
};

}  // namespace

std::optional<KernelSource> write_for_teams(const Program& program, std::string_view layouts) {
  return TeamWriter(program, layouts).write();
}

}  // namespace matstack::detail::fusion
