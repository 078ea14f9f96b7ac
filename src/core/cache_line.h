// The size of a CPU's cache line, for alignment and prefetching.
#pragma once

namespace matstack::detail {

/// In bytes.
inline constexpr int kCacheLine = 64;

}  // namespace matstack::detail
