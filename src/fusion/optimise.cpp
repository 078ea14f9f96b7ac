#include <algorithm>
#include <utility>

#include "fusion/program.h"

namespace matstack::detail::fusion {
namespace {

bool has_one_source(const Argument& argument) {
  return std::ranges::all_of(argument.refs,
                             [&](Ref ref) { return ref.node == argument.refs[0].node; });
}

/// Whether it is a node's first numbers, in their order.
bool starts_node(const Argument& argument) {
  const int node = argument.refs[0].node;
  for (int i = 0; i < std::ssize(argument.refs); ++i) {
    if (argument.refs[i] != Ref{node, i}) return false;
  }
  return true;
}

/// How many arguments and outputs read each node.
std::vector<int> count_readers(const Program& program) {
  std::vector<int> readers(program.nodes.size());
  for (const Port& output : program.outputs) ++readers[output.node];
  if (program.failure >= 0) ++readers[program.failure];
  std::vector<const Argument*> last_reader(program.nodes.size());
  for (auto id = std::ssize(program.nodes) - 1; id >= 0; --id) {
    if (readers[id] == 0) continue;
    for (const Argument& argument : program.nodes[id].arguments) {
      for (const Ref ref : argument.refs) {
        if (std::exchange(last_reader[ref.node], &argument) != &argument) ++readers[ref.node];
      }
    }
  }
  return readers;
}

void fold_sums_into_products(Program& program) {
  const std::vector<int> readers = count_readers(program);
  for (Node& node : program.nodes) {
    if (node.kind != NodeKind::map || (node.map != Map::add && node.map != Map::subtract)) continue;
    Node sum{.kind = NodeKind::product, .rows = node.rows, .cols = node.cols};
    std::vector<int> others;
    const auto is_subtracted = [&](int side) { return side == 1 && node.map == Map::subtract; };
    for (const int side : {0, 1}) {
      const int id = node.arguments[side].refs[0].node;
      const Node& source = program.nodes[id];
      if (source.kind != NodeKind::product || source.has_addend() || readers[id] != 1 ||
          source.rows != node.rows || source.cols != node.cols ||
          !starts_node(node.arguments[side])) {
        others.push_back(side);
        continue;
      }
      sum.arguments.insert(sum.arguments.end(), source.arguments.begin(), source.arguments.end());
      for (const bool negated : source.negated)
        sum.negated.push_back(negated != is_subtracted(side));
    }
    if (others.size() == 2) continue;
    for (const int side : others) {
      sum.arguments.push_back(node.arguments[side]);
      sum.negated.push_back(is_subtracted(side));
    }
    node = std::move(sum);
  }
}

/// Two nodes must be of a kind that an engine keeps in one workspace.
bool is_strided(const Program& program, const Argument& argument) {
  const std::optional<Strided> place = as_strided(argument);
  const auto is_computed = [&](int id) { return !program.nodes[id].arguments.empty(); };
  return place && (place->node == place->imag_node ||
                   (is_computed(place->node) && is_computed(place->imag_node)));
}

/// Rebuilds the list of nodes with a copy wherever an engine could not read an argument in place.
void insert_copies(Program& program) {
  std::vector<Node> old = std::exchange(program.nodes, {});
  std::vector<int> renamed;
  for (Node& node : old) {
    const bool needs_strides = node.kind == NodeKind::product || node.kind == NodeKind::step;
    const bool is_copy = node.kind == NodeKind::map && node.map == Map::copy;
    for (Argument& argument : node.arguments) {
      for (Ref& ref : argument.refs) ref.node = renamed[ref.node];
      if (needs_strides ? is_strided(program, argument) : is_copy || has_one_source(argument)) {
        continue;
      }
      const int cols = argument.cols * argument.parts;
      const auto id = static_cast<int>(program.nodes.size());
      program.nodes.push_back(
          {NodeKind::map, argument.rows, cols, {{argument.rows, cols, 1, argument.refs}}});
      for (int i = 0; i < std::ssize(argument.refs); ++i) argument.refs[i] = {id, i};
    }
    renamed.push_back(static_cast<int>(program.nodes.size()));
    program.nodes.push_back(std::move(node));
  }
  for (Port& input : program.inputs) input.node = renamed[input.node];
  for (Port& output : program.outputs) output.node = renamed[output.node];
  if (program.failure >= 0) program.failure = renamed[program.failure];
}

/// An output begins as a copy. It needs none if it starts a node that the next round of a scan
/// does not overwrite.
void drop_copies_of_outputs(Program& program) {
  for (Port& output : program.outputs) {
    const Argument& source = program.nodes[output.node].arguments[0];
    const int id = source.refs[0].node;
    const NodeKind kind = program.nodes[id].kind;
    if (kind != NodeKind::input && kind != NodeKind::constant && starts_node(source)) {
      output.node = id;
    }
  }
}

/// Whether an element of an argument is read, given the node's live rows and columns.
bool is_read(const Node& node, int which, int i, int j, const std::vector<bool>& rows,
             const std::vector<bool>& cols) {
  if (node.kind == NodeKind::step) return which > 0 || !node.step.reads_lower || j <= i;
  if (node.kind == NodeKind::reduce) return rows[i];
  if (node.kind == NodeKind::product && which < 2 * node.terms()) {
    return which % 2 == 0 ? rows[i] : cols[j];
  }
  return node.live[i * node.cols + j];
}

void mark_live(Program& program) {
  std::vector<Node>& nodes = program.nodes;
  const auto keep = [&](int id, int count) {
    nodes[id].live.resize(nodes[id].size());
    std::fill_n(nodes[id].live.begin(), count, true);
  };
  for (const Port& output : program.outputs) keep(output.node, output.size());
  for (int i = 0; i < program.scan.carries; ++i)
    keep(program.inputs[i].node, program.inputs[i].size());
  if (program.failure >= 0) keep(program.failure, 1);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->live.empty()) continue;
    std::vector<bool> rows(node->rows);
    std::vector<bool> cols(node->cols);
    for (int at = 0; at < node->size(); ++at) {
      if (node->live[at]) rows[at / node->cols] = cols[at % node->cols] = true;
    }
    for (int which = 0; which < std::ssize(node->arguments); ++which) {
      const Argument& argument = node->arguments[which];
      for (int at = 0; at < std::ssize(argument.refs); ++at) {
        const int element = at / argument.parts;
        if (!is_read(*node, which, element / argument.cols, element % argument.cols, rows, cols)) {
          continue;
        }
        Node& source = nodes[argument.refs[at].node];
        source.live.resize(source.size());
        source.live[argument.refs[at].element] = true;
      }
    }
  }
}

}  // namespace

void optimise(Program& program) {
  fold_sums_into_products(program);
  insert_copies(program);
  drop_copies_of_outputs(program);
  mark_live(program);
}

}  // namespace matstack::detail::fusion
