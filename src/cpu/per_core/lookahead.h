// Fetches memory while a kernel computes, so that its next load or store finds it in cache.
#pragma once

#include <cstdint>

#include "cpu/per_core/transfer.h"
#include "kernels/arena.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace per_core {

/// Prefetches the next matrix's input, and this one's outputs, in `steps` equal parts. Operands
/// that are not dense are left to the hardware.
template <class T>
class Lookahead {
 public:
  MATSTACK_INLINE Lookahead(const BatchIndex& batch_index, int steps, const Operand& input,
                            const Operand& output = {}, const Operand& second_output = {})
      : streams_{stream(batch_index.next(), input, steps), stream(batch_index, output, steps),
                 stream(batch_index, second_output, steps)} {}

  MATSTACK_INLINE void step() {
    for (Stream& stream : streams_) {
      for (int line = 0; line < stream.lines_per_step; ++line, stream.address += kLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(stream.address), 0, 2);
      }
    }
  }

 private:
  static constexpr int kLine = 64;
  /// Any more would push the kernel's own matrices out of the cache.
  static constexpr int kMostBytes = 256 << 10;

  /// The address may lie beyond the batch, where a prefetch is harmless.
  struct Stream {
    std::uintptr_t address;
    int lines_per_step;
  };

  MATSTACK_INLINE static Stream stream(const BatchIndex& batch_index, const Operand& operand,
                                       int steps) {
    const auto is_dense = [](const Operand& x) {
      return x.col_stride == kParts<T> && x.row_stride == x.cols * kParts<T>;
    };
    const int bytes = extent(operand.rows * operand.cols) * static_cast<int>(sizeof(T));
    if (bytes > kMostBytes || !(is_dense(operand) || is_dense(operand.transposed()))) return {};
    const auto data = reinterpret_cast<std::uintptr_t>(operand.data);
    return {data + batch_index.offset(operand) * sizeof(RealOf<T>),
            (bytes / kLine + steps - 1) / steps};
  }

  Stream streams_[3];
};

}  // namespace per_core
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
