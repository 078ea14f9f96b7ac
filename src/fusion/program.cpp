#include "fusion/program.h"

#include <algorithm>

#include "kernels/footprint.h"

namespace matstack::detail::fusion {

std::optional<Strided> as_strided(const Argument& argument) {
  const Ref first = argument.refs[0];
  const Strided layout{first.node,
                       first.element,
                       argument.rows > 1 ? argument.at(1, 0).element - first.element : 0,
                       argument.cols > 1 ? argument.at(0, 1).element - first.element : 0,
                       argument.parts > 1 ? argument.refs[1].element - first.element : 0,
                       argument.refs[argument.parts - 1].node};
  auto ref = argument.refs.begin();
  for (int i = 0; i < argument.rows; ++i) {
    for (int j = 0; j < argument.cols; ++j) {
      const int element = layout.offset + i * layout.row_stride + j * layout.col_stride;
      for (int part = 0; part < argument.parts; ++part) {
        if (*ref++ !=
            Ref{part == 0 ? layout.node : layout.imag_node, element + part * layout.imag_offset})
          return std::nullopt;
      }
    }
  }
  return layout;
}

Strided place_of(const Node& step, int id, const Field& field) {
  if (field.role == Field::Role::argument) return *as_strided(step.arguments[field.position]);
  return {id, field.position, field.cols * field.parts, field.parts, 1};
}

bool is_live(const Node& step, const Field& result) {
  const auto first = step.live.begin() + result.position;
  return std::count(first, first + result.rows * result.cols * result.parts, true) > 0;
}

bool has_small_steps(const Program& program) {
  return std::ranges::all_of(program.nodes, [](const Node& node) {
    if (node.live.empty()) return true;
    if (node.kind == NodeKind::step)
      return is_small(node.step.fields[0].rows, node.step.fields[0].cols);
    // A single call takes a larger product by blocks, or merges those that share a factor.
    const auto is_small_factor = [](const Argument& x) { return is_small(x.rows, x.cols); };
    return node.kind != NodeKind::product || std::ranges::all_of(node.arguments, is_small_factor);
  });
}

}  // namespace matstack::detail::fusion
