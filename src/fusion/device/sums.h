// A thread's share of a product, in a team whose matrices are in shared memory.
#pragma once

#include "fusion/device/quick.h"

namespace matstack::detail {

/// `Height` × `Width` elements of a `Rows` × `Cols` product. They are spread out, so that a team's
/// threads read adjacent numbers. Those past an edge repeat it.
template <class S, int Rows, int Cols, int Height, int Width>
class Sums {
 public:
  static constexpr int kDown = (Rows + Height - 1) / Height;
  static constexpr int kAcross = (Cols + Width - 1) / Width;

  MATSTACK_INLINE explicit Sums(int share) : top_(share / kAcross), left_(share % kAcross) {}

  template <int Depth, bool Negated>
  MATSTACK_INLINE void add(Numbers<S> a, Numbers<S> b) {
    constexpr int kUnrolled = Depth <= 12 ? Depth : 4;
#pragma unroll kUnrolled
    for (int k = 0; k < Depth; ++k) {
      for_each_sum([&](S& sum, int i, int j, bool) {
        sum = ::fma(Negated ? -a(i, k) : a(i, k), b(k, j), sum);
      });
    }
  }

  template <bool Negated>
  MATSTACK_INLINE void add(Numbers<S> addend) {
    for_each_sum(
        [&](S& sum, int i, int j, bool) { sum += Negated ? -addend(i, j) : addend(i, j); });
  }

  MATSTACK_INLINE void store(S* product) {
    for_each_sum([&](S& sum, int i, int j, bool is_own) {
      if (is_own) product[i * Cols + j] = sum;
    });
  }

 private:
  template <class Use>
  MATSTACK_INLINE void for_each_sum(Use use) {
    MATSTACK_UNROLL
    for (int at = 0; at < Height * Width; ++at) {
      const int i = top_ + at / Width * kDown;
      const int j = left_ + at % Width * kAcross;
      const bool has_row = (at / Width + 1) * kDown <= Rows || i < Rows;
      const bool has_col = (at % Width + 1) * kAcross <= Cols || j < Cols;
      use(sums_[at], has_row ? i : Rows - 1, has_col ? j : Cols - 1, has_row && has_col);
    }
  }

  int top_;
  int left_;
  S sums_[Height * Width] = {};
};

}  // namespace matstack::detail
