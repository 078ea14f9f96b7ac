// Running values. A line is scanned in order by one thread.
#include <algorithm>
#include <array>

#include "cpu/parallel.h"
#include "toolkit/cpu/blocks.h"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

/// As many of the widest elements as a block holds.
constexpr int kCapacity = kBlockBytes / sizeof(Complex<double>);

template <class S, class T>
void scan_lines(const Launch& launch, const ScanProblem& problem) {
  const Grid& grid = launch.grid;
  const std::int64_t length = problem.x.operand.rows;
  const bool across = prefers_across(problem.x, grid);
  const int width = across ? kCapacity : 1;
  const cpu::Workload workload{.items = (grid.count - 1) / width + 1,
                               .nanoseconds_per_item = 30 + static_cast<double>(width * length),
                               .scratch_bytes = 3 * kBlockBytes};
  cpu::parallel_for(launch.execution, workload, [&](auto begin, auto end, void* scratch) {
    const BlockAccess values(problem.x, grid, scratch, 0, kCapacity);
    const BlockAccess keys(problem.keys, grid, scratch, 1, kCapacity);
    const BlockAccess results(problem.out, grid, scratch, 2, kCapacity);
    std::array<RunningValue<S, T>, kCapacity> running;
    for (std::int64_t line = begin * width; line < end * width; line += width) {
      for (int i = 0; i < width; ++i) running[i].restart();
      for (std::int64_t at = 0; at < length; at += across ? 1 : kCapacity) {
        const std::int64_t left = across ? grid.count - line : length - at;
        const auto count = static_cast<int>(std::min<std::int64_t>(kCapacity, left));
        const Block block{line, at, count, across};
        const T* const x = values.read<T>(block);
        const auto* const key = keys.read<std::int64_t>(block);
        const auto advance = [=, &running](T* out) {
          if (across) {
            for (int i = 0; i < count; ++i) out[i] = running[i].advance(x[i], key[i]);
            return;
          }
          RunningValue<S, T> in_registers = running[0];
          for (int i = 0; i < count; ++i) out[i] = in_registers.advance(x[i], key[i]);
          running[0] = in_registers;
        };
        results.write<T>(block, [&](T* out) { vectorised([&] { advance(out); }); });
      }
    }
  });
}

}  // namespace
}  // namespace toolkit

template <>
void cpu::run(const Launch& launch, const toolkit::ScanProblem& problem) {
  toolkit::visit_choice(*problem.scanner, problem.x.dtype,
                        [&]<class S, class T>(const S&, std::type_identity<T>) {
                          toolkit::scan_lines<S, T>(launch, problem);
                        });
}

}  // namespace matstack::detail
