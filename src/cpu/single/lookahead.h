// Fetches memory while a kernel computes, so that its next load or store finds it in cache.
#pragma once

#include <cstdint>

#include "cpu/single/transfer.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {
namespace single {

/// The next matrix's input, and this one's outputs, in `steps` equal parts. Operands that are not
/// dense are left to the hardware.
template <class T>
class Lookahead {
 public:
  MATSTACK_INLINE Lookahead(const Member& member, int steps, const Operand& input,
                            const Operand& output = {}, const Operand& second_output = {})
      : streams_{stream(member.next(), input, steps), stream(member, output, steps),
                 stream(member, second_output, steps)} {}

  MATSTACK_INLINE void step() {
    for (Stream& stream : streams_) {
      for (int line = 0; line < stream.lines_per_step; ++line, stream.address += kLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(stream.address), 0, 2);
      }
    }
  }

 private:
  static constexpr int kLine = 64;
  /// Any more would push the kernel's own sheets out of the cache.
  static constexpr int kMostBytes = 256 << 10;

  /// The address may lie beyond the batch, where a prefetch is harmless.
  struct Stream {
    std::uintptr_t address;
    int lines_per_step;
  };

  MATSTACK_INLINE static Stream stream(const Member& member, const Operand& operand, int steps) {
    const auto is_dense = [](const Operand& x) {
      return x.col_stride == kParts<T> && x.row_stride == x.cols * kParts<T>;
    };
    const int bytes = extent(operand.rows * operand.cols) * static_cast<int>(sizeof(T));
    if (bytes > kMostBytes || !(is_dense(operand) || is_dense(operand.transposed()))) return {};
    const auto data = reinterpret_cast<std::uintptr_t>(operand.data);
    return {data + member.offset(operand) * sizeof(RealOf<T>), (bytes / kLine + steps - 1) / steps};
  }

  Stream streams_[3];
};

}  // namespace single
}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
