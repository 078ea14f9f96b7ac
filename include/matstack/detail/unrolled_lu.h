// LU of the smallest sizes, unrolled so that a whole matrix stays in one lane's registers.
#pragma once

#include "matstack/detail/pivot.h"
#include "matstack/detail/swap.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr int kMostUnrolledSize = 4;

template <class T, int N>
class UnrolledLu {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE UnrolledLu(Tile<T> a, bool pivoting) {
    MATSTACK_UNROLL
    for (int i = 0; i < N * N; ++i) lu[i / N][i % N] = a(i / N, i % N);
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      swaps[k] = index_lane<V>(k);
      if (pivoting) bring_up_pivot(k);
      const Eliminator<T> eliminator(lu[k][k]);
      pivots_[k] = eliminator.divisor();
      MATSTACK_UNROLL
      for (int i = k + 1; i < N; ++i) {
        lu[i][k] = eliminator.multiplier(lu[i][k]);
        MATSTACK_UNROLL
        for (int j = k + 1; j < N; ++j) lu[i][j] = sub_product(lu[i][j], lu[i][k], lu[k][j]);
      }
    }
  }

  /// The first zero pivot. A NaN anywhere reaches the last one, and is no failure.
  [[nodiscard]] MATSTACK_INLINE V status() const {
    V first(0);
    MATSTACK_UNROLL
    for (int k = N - 1; k >= 0; --k) first = select(is_zero(lu[k][k]), index_lane<V>(k + 1), first);
    return select(is_nan(lu[N - 1][N - 1]), V(0), first);
  }

  /// x = P·x.
  template <class Element>
  MATSTACK_INLINE void permute(Element (&x)[N]) const {
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      MATSTACK_UNROLL
      for (int i = k + 1; i < N; ++i) exchange_if(swaps[k] == index_lane<V>(i), x[k], x[i]);
    }
  }

  /// `result` = U⁻¹·L⁻¹·x.
  MATSTACK_INLINE void substitute(T (&x)[N], VectorView<T> result) const {
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      MATSTACK_UNROLL
      for (int i = k + 1; i < N; ++i) x[i] = sub_product(x[i], lu[i][k], x[k]);
    }
    MATSTACK_UNROLL
    for (int k = N - 1; k >= 0; --k) {
      result[k] = x[k] = pivots_[k].divide(x[k]);
      MATSTACK_UNROLL
      for (int i = 0; i < k; ++i) x[i] = sub_product(x[i], lu[i][k], x[k]);
    }
  }

  T lu[N][N];
  V swaps[N];

 private:
  MATSTACK_INLINE void bring_up_pivot(int k) {
    V best = abs1(lu[k][k]);
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) {
      swaps[k] = select(abs1(lu[i][k]) > best, index_lane<V>(i), swaps[k]);
      best = max(best, abs1(lu[i][k]));
    }
    MATSTACK_UNROLL
    for (int i = k + 1; i < N; ++i) {
      MATSTACK_UNROLL
      for (int j = 0; j < N; ++j) exchange_if(swaps[k] == index_lane<V>(i), lu[k][j], lu[i][j]);
    }
  }

  Divisor<T> pivots_[N];
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
