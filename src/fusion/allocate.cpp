#include <algorithm>
#include <map>

#include "fusion/program.h"

namespace matstack::detail::fusion {

Allocation allocate(const Program& program, const std::vector<int>& order,
                    const std::vector<int>& sizes, const std::vector<bool>& kept) {
  std::vector<int> last_read(program.nodes.size(), -1);
  for (int turn = 0; turn < std::ssize(order); ++turn) {
    last_read[order[turn]] = turn;
    for (const Argument& argument : program.nodes[order[turn]].arguments) {
      for (const Ref ref : argument.refs) last_read[ref.node] = turn;
    }
  }

  Allocation allocation{std::vector<int>(program.nodes.size())};
  std::map<int, int> node_at;
  for (int turn = 0; turn < std::ssize(order); ++turn) {
    const int id = order[turn];
    if (sizes[id] == 0) continue;
    std::erase_if(node_at, [&](const auto& held) {
      return !kept[held.second] && last_read[held.second] < turn;
    });
    int offset = 0;
    for (const auto& [start, holder] : node_at) {
      if (start - offset >= sizes[id]) break;
      offset = start + sizes[holder];
    }
    node_at[offset] = id;
    allocation.offsets[id] = offset;
    allocation.size = std::max(allocation.size, offset + sizes[id]);
  }
  return allocation;
}

}  // namespace matstack::detail::fusion
