// Writes a program as a CUDA kernel, for NVRTC. It needs nothing of CUDA's to do so.
//
// Only numbers and the library's own words reach the source.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "fusion/pass.h"

namespace matstack::detail::fusion {

// How a port lies in memory. A kernel is written for one of these for each input and output.
inline constexpr char kNumber = 'n';
inline constexpr char kShared = 's';
inline constexpr char kSharedConjugate = 'S';
/// Each matrix is contiguous and aligned, and is followed by the next member's.
inline constexpr char kDense = 'd';
inline constexpr char kStrided = 'x';
inline constexpr char kStridedConjugate = 'X';

std::string layouts_of(const Pass& pass, const Grid& grid);

inline constexpr const char* kKernelName = "matstack_fused";

struct KernelSource {
  std::string text;
  /// Threads to a member.
  int team_size;
  int threads_per_block;
  int shared_bytes;

  [[nodiscard]] int members_per_block() const { return threads_per_block / team_size; }
};

/// Throws Unavailable if a member does not fit on a chip.
KernelSource write_kernel(const Program& program, std::string_view layouts);

/// The same for any layouts.
Engine gpu_engine_for(const Compiled& compiled);

struct Header {
  const char* name;
  const char* text;
};

/// All that a kernel may include. The build embeds them.
std::span<const Header> kernel_headers();

}  // namespace matstack::detail::fusion
