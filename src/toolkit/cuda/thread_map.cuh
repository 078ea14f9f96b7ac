// Which line each thread of a block works on, and its rank among that line's threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cuda/std/bit>

namespace matstack::detail::toolkit {

/// For blocks of `Threads`. blockIdx.x counts groups of lines.
template <int Threads>
struct ThreadMap {
  /// A power of two.
  int threads_per_line;
  /// Whether neighbouring threads take neighbouring lines, rather than neighbouring elements.
  bool across;

  [[nodiscard]] __host__ __device__ int lines() const { return divide(Threads, threads_per_line); }
  [[nodiscard]] __device__ int rank() const {
    return across ? divide(threadIdx.x, lines()) : threadIdx.x & (threads_per_line - 1);
  }
  [[nodiscard]] __device__ int line_in_block() const {
    return across ? threadIdx.x & (lines() - 1) : divide(threadIdx.x, threads_per_line);
  }
  [[nodiscard]] __device__ std::int64_t line() const {
    return std::int64_t{blockIdx.x} * lines() + line_in_block();
  }

  /// It shifts, since a real division would cost as much as the work on a short line.
  [[nodiscard]] __host__ __device__ static int divide(int number, int power_of_two) {
    return number >> ::cuda::std::countr_zero(static_cast<unsigned>(power_of_two));
  }
};

/// The least power of two that reaches `count`, or else `most`.
inline int team_size_for(std::int64_t count, std::int64_t most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count, 1, most))));
}

}  // namespace matstack::detail::toolkit
