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
class Carry {
 public:
  void restart() { state_ = S{}.template start<T>(); }

  T advance(T x, std::int64_t key) {
    if (key != key_) restart();
    key_ = key;
    state_ = S{}.combine(state_, S{}.lift(x, x, 0));
    return convert<T>(state_);
  }

 private:
  StateOf<S, T> state_;
  std::int64_t key_ = 0;
};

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
    std::array<Carry<S, T>, kCapacity> carries;
    for (std::int64_t line = begin * width; line < end * width; line += width) {
      for (int i = 0; i < width; ++i) carries[i].restart();
      for (std::int64_t at = 0; at < length; at += across ? 1 : kCapacity) {
        const std::int64_t left = across ? grid.count - line : length - at;
        const auto count = static_cast<int>(std::min<std::int64_t>(kCapacity, left));
        const Block block{line, at, count, across};
        const T* const x = values.read<T>(block);
        const auto* const key = keys.read<std::int64_t>(block);
        results.write<T>(block, [&](T* out) {
          if (across) {
            for (int i = 0; i < count; ++i) out[i] = carries[i].advance(x[i], key[i]);
            return;
          }
          Carry<S, T> in_registers = carries[0];
          for (int i = 0; i < count; ++i) out[i] = in_registers.advance(x[i], key[i]);
          carries[0] = in_registers;
        });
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
