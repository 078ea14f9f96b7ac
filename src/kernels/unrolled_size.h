// Picks the kernel that is unrolled for a matrix's order.
#pragma once

#include "kernels/traits.h"
#include "matstack/detail/unrolled_lu.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Outside the LU family, a single number gets no kernel of its own.
inline constexpr int kLeastUnrolledSize = 2;

/// Roughly what a GPU thread's matrices take, in an iteration that rotates this many sides.
template <class T>
constexpr int unrolled_registers(int n, int sides) {
  return n * n * static_cast<int>(sizeof(T) + sizeof(RealOf<T>)) * (1 + 5 * sides) / 32;
}

template <class Problem>
bool is_unrolled(const Problem& problem, int most = kMostUnrolledSize) {
  if constexpr (requires { Traits<Problem>::is_plain(problem); }) {
    if (!Traits<Problem>::is_plain(problem)) return false;
  }
  const Operand& a = problem.a;
  return a.rows == a.cols && a.rows >= kLeastUnrolledSize && a.rows <= most;
}

/// Calls `use(Width<n>)`, for an n from `Size` to `Most`.
template <int Size = 1, int Most = kMostUnrolledSize, class Use>
auto with_unrolled_size(std::int64_t n, const Use& use) {
  if constexpr (Size < Most) {
    if (n > Size) return with_unrolled_size<Size + 1, Most>(n, use);
  }
  return use(Width<Size>{});
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
