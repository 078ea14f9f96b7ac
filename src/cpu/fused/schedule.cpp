#include "cpu/fused/schedule.h"

#include <algorithm>
#include <initializer_list>
#include <numeric>
#include <utility>

#include "cpu/built_sets.h"

namespace matstack::detail::cpu::fused {
namespace {

using namespace fusion;

/// Part of a product, or of its transpose.
struct Block {
  int row;
  int col;
  int rows;
  int cols;
};

struct Tiling {
  bool transposed;
  std::vector<Block> blocks{};
  double cycles = 0;
};

/// Covers what is live of a product with bands of this height.
Tiling tile_product(const Node& node, bool transposed, int height) {
  const int rows = transposed ? node.cols : node.rows;
  const int cols = transposed ? node.rows : node.cols;
  int depth = 0;
  for (int term = 0; term < node.terms(); ++term) depth += node.arguments[2 * term].cols;
  // The least block that holds all that is live of another.
  const auto trimmed = [&](const Block& whole) {
    int top = rows, bottom = 0, left = cols, right = 0;
    for (int i = whole.row; i < std::min(whole.row + whole.rows, rows); ++i) {
      for (int j = whole.col; j < whole.col + whole.cols; ++j) {
        if (!node.live[transposed ? j * rows + i : i * cols + j]) continue;
        top = std::min(top, i), bottom = i + 1;
        left = std::min(left, j), right = std::max(right, j + 1);
      }
    }
    return Block{top, left, bottom - top, right - left};
  };
  Tiling tiling{transposed};
  for (int top = 0; top < rows; top += height) {
    Block rest = trimmed({top, 0, height, cols});
    while (rest.cols > 0) {
      const int count = (rest.cols - 1) / kMostTileCols + 1;
      const int width = (rest.cols - 1) / count + 1;
      const Block block = trimmed({rest.row, rest.col, rest.rows, width});
      // A cycle has two multiplications, and two loads.
      const int sums = block.rows * block.cols;
      tiling.cycles += 20 + sums + depth * std::max({sums, block.rows + block.cols, 4}) / 2.0;
      tiling.blocks.push_back(block);
      rest = trimmed({rest.row, rest.col + width, rest.rows, rest.cols - width});
    }
  }
  return tiling;
}

class Scheduler {
 public:
  Scheduler(const Program& program, const std::vector<bool>& shared)
      : program_(program),
        schedule_{with_set<Routines>(
                      active_instruction_set(),
                      [&]<InstructionSet kSet>() { return routines<kSet>(program.precision); }),
                  static_cast<int>(vector_bytes(active_instruction_set()))} {
    const std::vector<Level> levels = lay_out(shared);
    for (const int id : order_) {
      list_ = &schedule_.instructions[levels[id]];
      add(id);
    }
  }

  Schedule take() && { return std::move(schedule_); }

 private:
  /// Returns when each node is made.
  std::vector<Level> lay_out(const std::vector<bool>& shared) {
    const std::size_t count = program_.nodes.size();
    std::vector<Level> levels(count, kShared);
    for (std::size_t i = 0; i < program_.inputs.size(); ++i) {
      const bool changes = program_.is_carry(i) || program_.is_item(i);
      levels[program_.inputs[i].node] = changes ? kPerRound : shared[i] ? kShared : kPerMember;
    }
    std::vector<int> sizes(count);
    std::vector<bool> kept(count);
    for (std::size_t id = 0; id < count; ++id) {
      const Node& node = program_.nodes[id];
      if (node.live.empty()) continue;
      order_.push_back(static_cast<int>(id));
      sizes[id] = node.size();
      for (const Argument& argument : node.arguments) {
        for (const Ref ref : argument.refs) levels[id] = std::max(levels[id], levels[ref.node]);
      }
      for (const Argument& argument : node.arguments) {
        for (const Ref ref : argument.refs) {
          if (levels[ref.node] < levels[id]) kept[ref.node] = true;
        }
      }
      // Constants are written before anything runs.
      if (node.kind == NodeKind::constant) kept[id] = true;
    }
    for (const Port& output : program_.outputs) kept[output.node] = true;
    if (program_.failure >= 0) kept[program_.failure] = true;
    for (int carry = 0; carry < program_.scan.carries; ++carry) {
      kept[program_.inputs[carry].node] = true;
      levels[program_.inputs[carry].node] = kPerMember;
    }
    // An input is loaded just before it is first read, while the workspace has most room.
    std::vector<int> turns(count);
    std::iota(turns.begin(), turns.end(), 0);
    for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
      for (const Argument& argument : program_.nodes[*id].arguments) {
        for (const Ref ref : argument.refs) {
          if (program_.nodes[ref.node].kind == NodeKind::input) turns[ref.node] = *id;
        }
      }
    }
    std::ranges::stable_sort(order_, {}, [&](int id) {
      return std::pair(levels[id], program_.nodes[id].kind == NodeKind::constant ? -1 : turns[id]);
    });
    const Allocation allocation = allocate(program_, order_, sizes, kept);
    for (const int offset : allocation.offsets) schedule_.offsets.push_back(bytes(offset));
    schedule_.workspace_bytes = (bytes(allocation.size) + 63) / 64 * 64;
    return levels;
  }

  [[nodiscard]] int bytes(int packs) const { return packs * schedule_.pack_bytes; }
  [[nodiscard]] int offset_of(Ref ref) const {
    return schedule_.offsets[ref.node] + bytes(ref.element);
  }
  void begin(Routine routine, int input = -1, int step = -1) {
    list_->push_back({routine, static_cast<int>(schedule_.code.size()), input, step});
  }
  void emit(std::initializer_list<int> words) {
    schedule_.code.insert(schedule_.code.end(), words);
  }

  void add(int id) {
    const Node& node = program_.nodes[id];
    schedule_.nanoseconds += 2 + node.size();
    if (node.kind == NodeKind::input) {
      const auto input = std::ranges::find(program_.inputs, id, &Port::node);
      begin(nullptr, static_cast<int>(input - program_.inputs.begin()));
    } else if (node.kind == NodeKind::map || node.kind == NodeKind::reduce) {
      add_map(id, node);
    } else if (node.kind == NodeKind::product) {
      add_product(id, node);
    } else if (node.kind == NodeKind::step) {
      add_step(id, node);
    }
  }

  void add_map(int id, const Node& node) {
    const bool reduces = node.kind == NodeKind::reduce;
    const auto which = static_cast<int>(node.map);
    begin(reduces ? schedule_.routines.reductions[which] : schedule_.routines.maps[which]);
    emit({static_cast<int>(std::count(node.live.begin(), node.live.end(), true))});
    const int length = reduces ? node.arguments[0].cols : 1;
    if (reduces) emit({length});
    for (int at = 0; at < node.size(); ++at) {
      if (!node.live[at]) continue;
      emit({offset_of({id, at})});
      for (const Argument& argument : node.arguments) {
        for (int k = 0; k < length; ++k) emit({offset_of(argument.refs[at * length + k])});
      }
    }
  }

  void add_product(int id, const Node& node) {
    Tiling best = tile_product(node, false, kMostTileRows);
    for (int height = kMostTileRows; height > 1; --height) {
      for (const bool transposed : {false, true}) {
        Tiling other = tile_product(node, transposed, height);
        if (other.cycles < best.cycles) best = std::move(other);
      }
    }
    schedule_.nanoseconds += best.cycles / 3;

    const auto oriented = [&](Strided place) {
      if (best.transposed) std::swap(place.row_stride, place.col_stride);
      return place;
    };
    std::vector<Strided> places;
    places.reserve(node.arguments.size());
    for (const Argument& argument : node.arguments)
      places.push_back(oriented(*as_strided(argument)));
    const auto start = [&](const Strided& place, int i, int j) {
      return offset_of({place.node, place.offset + i * place.row_stride + j * place.col_stride});
    };
    for (const Block& block : best.blocks) {
      const auto emit_block = [&](const Strided& place) {
        emit(
            {start(place, block.row, block.col), bytes(place.row_stride), bytes(place.col_stride)});
      };
      begin(schedule_.routines.products[block.rows - 1][block.cols - 1]);
      emit({node.terms()});
      bool negated = node.negated[0];
      for (int term = 0; term < node.terms(); ++term) {
        const Strided& a = places[2 * term + int{best.transposed}];
        const Strided& b = places[2 * term + int{!best.transposed}];
        emit({std::exchange(negated, node.negated[term]) != node.negated[term],
              node.arguments[2 * term].cols, start(a, block.row, 0), bytes(a.row_stride),
              bytes(a.col_stride), start(b, 0, block.col), bytes(b.col_stride),
              bytes(b.row_stride)});
      }
      emit({negated});
      emit_block(oriented({id, 0, node.cols, 1, 0}));
      emit({!node.has_addend() ? 0 : node.negated.back() ? -1 : 1});
      if (node.has_addend()) emit_block(places.back());
    }
  }

  void add_step(int id, const Node& node) {
    const Step& step = node.step;
    const StepNeeds needs = needs_of(step, program_.precision);
    schedule_.packs = std::max(schedule_.packs, needs.matrices / schedule_.routines.lanes);
    schedule_.scratch_bytes = std::max(schedule_.scratch_bytes, needs.scratch_bytes);
    schedule_.nanoseconds += 50 + 0.4 * needs.work * (step.complex ? 4 : 1);
    begin(nullptr, -1, static_cast<int>(schedule_.steps.size()));
    schedule_.steps.push_back({id, nullptr});
    if (step.quick == Quick::none) return;

    schedule_.spare_bytes = std::max(schedule_.spare_bytes, bytes(node.size()));
    for (int i = 0; i < 3; ++i) {
      const Strided place = place_of(node, id, step.fields[i]);
      emit({offset_of({place.node, place.offset}), place.row_stride, place.col_stride,
            place.imag_distance(schedule_.offsets, schedule_.pack_bytes)});
    }
    if (step.quick == Quick::polar) {
      schedule_.steps.back().quick = schedule_.routines.polar;
      emit({step.flags[0], is_live(node, step.fields[2])});
    } else {
      schedule_.steps.back().quick =
          schedule_.routines.solves[step.complex][step.fields[0].rows - 1];
      emit({step.fields[1].cols});
    }
    emit({offset_of({id, step.fields[3].position})});
  }

  const Program& program_;
  Schedule schedule_;
  std::vector<int> order_;
  std::vector<Instruction>* list_ = nullptr;
};

}  // namespace

Schedule make_schedule(const Program& program, const std::vector<bool>& shared) {
  return Scheduler(program, shared).take();
}

}  // namespace matstack::detail::cpu::fused
