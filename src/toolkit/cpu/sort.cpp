// Sorts a line to a thread.
#include <algorithm>
#include <cmath>
#include <utility>

#include "cpu/parallel.h"
#include "toolkit/problems.h"

namespace matstack::detail {

template <>
void cpu::run(const Launch& launch, const toolkit::SortProblem& problem) {
  // Ties go by position, which makes any sort stable.
  using Entry = std::pair<std::int64_t, std::int64_t>;
  const std::int64_t length = problem.keys.rows;
  const auto size = static_cast<double>(length);
  const Workload workload{.items = launch.grid.count,
                          .nanoseconds_per_item = 4 * size * std::log2(size + 1),
                          .scratch_bytes = static_cast<std::size_t>(length) * sizeof(Entry)};
  parallel_for(
      launch.execution, workload, [&](std::int64_t begin, std::int64_t end, void* scratch) {
        auto* const entries = static_cast<Entry*>(scratch);
        for (std::int64_t line = begin; line < end; ++line) {
          const auto* const keys =
              static_cast<const std::int64_t*>(problem.keys.data) + line * length;
          auto* const order = static_cast<std::int64_t*>(problem.order.data) + line * length;
          for (std::int64_t i = 0; i < length; ++i) entries[i] = {keys[i], i};
          std::sort(entries, entries + length);
          for (std::int64_t i = 0; i < length; ++i) order[i] = entries[i].second;
        }
      });
}

}  // namespace matstack::detail
