// Brings any layout to the CPU's loops as contiguous blocks, so that each loop is compiled once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/instruction_set.h"
#include "toolkit/elements.h"

/// Before a loop whose turns do not depend on each other. `omp simd` would keep structs in memory.
#if defined(__clang__)
#define MATSTACK_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define MATSTACK_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace matstack::detail::toolkit {

/// Four of these fit the scratch memory on a worker's stack.
inline constexpr std::size_t kBlockBytes = 8 << 10;

/// `count` elements from one position of one line: along it, or across the lines that follow.
struct Block {
  std::int64_t line;
  std::int64_t position;
  int count;
  bool across;
};

/// Whole lines that can be read where they lie. The steps count elements.
struct StridedLines {
  const void* first;
  std::int64_t to_next_line;
  std::int64_t to_next_position;
};

/// Uses the array's own memory where a block is contiguous, and otherwise a buffer.
class BlockAccess {
 public:
  /// Takes block number `slot` of a worker's scratch, for up to `capacity` elements.
  BlockAccess(const Elements& elements, const Grid& grid, void* scratch, int slot, int capacity);

  template <class T = void>
  [[nodiscard]] const T* read(const Block& block) const {
    const void* const own = in_place(block);
    return static_cast<const T*>(own != nullptr ? own : load(block));
  }

  /// Where `read` will put the block.
  [[nodiscard]] void* address(const Block& block) const {
    void* const own = in_place(block);
    return own != nullptr ? own : buffer_;
  }

  /// The elements from the block's first onwards, unless they are uneven or need converting.
  [[nodiscard]] std::optional<StridedLines> strided_lines(const Block& block) const;

  /// Calls `fill(T*)`.
  template <class T = void, class Fill>
  void write(const Block& block, const Fill& fill) const {
    void* const target = address(block);
    fill(static_cast<T*>(target));
    if (target == buffer_ && elements_.operand.present()) store(block);
  }

 private:
  [[nodiscard]] void* in_place(const Block& block) const;
  [[nodiscard]] const void* load(const Block& block) const;
  void store(const Block& block) const;

  const Elements& elements_;
  const Grid& grid_;
  void* buffer_;
};

inline constexpr std::int64_t kLongestShortLine = 32;

/// Whether an engine should step along many lines at once, rather than finish each in turn.
bool prefers_across(const Elements& elements, const Grid& grid);

#if defined(__x86_64__)
template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Loop& loop) {
  return loop();
}
#endif

/// Runs `loop` with wide vectors if there are any. They never fuse, so its bits stay the same.
template <class Loop>
auto vectorised(const Loop& loop) {
#if defined(__x86_64__)
  if (cpu::active_instruction_set() != cpu::InstructionSet::baseline) return with_avx2(loop);
#endif
  return loop();
}

}  // namespace matstack::detail::toolkit
