// Short forms of common steps, for any lane type. Each says which matrices it cannot vouch for, and
// those go to the step's own kernel, which scales them and finds their statuses.
#pragma once

#include "matstack/detail/range.h"
#include "matstack/detail/tile.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

inline constexpr int kMostQuickOrder = 8;
inline constexpr int kMostQuickComplexOrder = 6;

constexpr bool has_quick_solve(int order, bool complex) {
  return order <= (complex ? kMostQuickComplexOrder : kMostQuickOrder);
}

/// False for NaN.
template <class V>
MATSTACK_INLINE MaskOf<V> is_moderate(V size) {
  return (size < V(kExtreme<V>)) & (size > V(1 / kExtreme<V>));
}

/// A matrix of reals or complex numbers that lies evenly among reals.
template <class T>
struct Numbers {
  RealOf<T>* data;
  int row_stride;
  int col_stride;
  int imag_offset;

  MATSTACK_INLINE T operator()(int i, int j) const {
    const RealOf<T>* const at = data + i * row_stride + j * col_stride;
    if constexpr (kIsComplex<T>) {
      return {at[0], at[imag_offset]};
    } else {
      return at[0];
    }
  }
  MATSTACK_INLINE void set(int i, int j, T value) const {
    RealOf<T>* const at = data + i * row_stride + j * col_stride;
    at[0] = real(value);
    if constexpr (kIsComplex<T>) at[imag_offset] = value.im;
  }
};

/// A = L·D·Lᴴ from the lower triangle, with no scaling.
template <class T, int N>
class QuickCholesky {
 public:
  using V = RealOf<T>;

  MATSTACK_INLINE explicit QuickCholesky(Numbers<T> a) {
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      T scaled[N];
      const V diagonal = real(a(k, k));
      V pivot = diagonal;
      MATSTACK_UNROLL
      for (int j = 0; j < k; ++j) {
        scaled[j] = a(k, j);
        MATSTACK_UNROLL
        for (int i = 0; i < j; ++i) scaled[j] = sub_product(scaled[j], scaled[i], conj(l_[j][i]));
        l_[k][j] = scaled[j] * inverses_[j];
        pivot = real(sub_product(T(pivot), scaled[j], conj(l_[k][j])));
      }
      // Whether a pivot that is all rounding counts as positive is for the kernel to say.
      const auto is_clear = is_moderate(pivot) & (pivot > diagonal * V(4 * N * Limits<V>::eps));
      sound_ = k == 0 ? is_clear : sound_ & is_clear;
      inverses_[k] = reciprocal(pivot);
    }
  }

  /// Column j of x = A⁻¹·b.
  MATSTACK_INLINE void solve(Numbers<T> b, Numbers<T> x, int j) {
    T column[N];
    V size(0);
    MATSTACK_UNROLL
    for (int k = 0; k < N; ++k) {
      column[k] = b(k, j);
      size = k == 0 ? abs1(column[k]) : size + abs1(column[k]);
      MATSTACK_UNROLL
      for (int i = 0; i < k; ++i) column[k] = sub_product(column[k], l_[k][i], column[i]);
    }
    sound_ = sound_ & (is_moderate(size) | is_zero(size));
    MATSTACK_UNROLL
    for (int k = N - 1; k >= 0; --k) {
      column[k] = column[k] * inverses_[k];
      MATSTACK_UNROLL
      for (int i = N - 1; i > k; --i) column[k] = sub_product(column[k], conj(l_[i][k]), column[i]);
      x.set(k, j, column[k]);
    }
    // An overflow anywhere reaches the first element.
    sound_ = sound_ & (abs1(column[0]) < V(Limits<V>::infinity));
  }

  [[nodiscard]] MATSTACK_INLINE MaskOf<V> is_sound() const { return sound_; }

 private:
  T l_[N][N];
  V inverses_[N];
  MaskOf<V> sound_;
};

/// The polar decomposition of a real 3×3 matrix, by Newton's iteration with Frobenius scaling.
///
/// That is X ← X/‖X‖ + C/‖C‖ for the cofactors C, which keeps the singular vectors and every sum of
/// two signed singular values positive, and so ends at the nearest rotation. Rounding in C costs
/// σ₁/σ₂ times eps, so only a matrix for which that ratio stays small is vouched for.
template <class V>
class QuickPolar {
 public:
  MATSTACK_INLINE QuickPolar(Numbers<V> a, bool rotation) {
    MATSTACK_UNROLL
    for (int i = 0; i < 9; ++i) x_[i] = a(i / 3, i % 3);
    V c[9];
    cofactors(c);
    sound_ = is_moderate(squared_norm(x_));
    const V det = x_[0] * c[0] + x_[1] * c[1] + x_[2] * c[2];
    const V sign = rotation ? V(1) : with_sign_of(V(1), det);
    MATSTACK_UNROLL
    for (V& entry : x_) entry = entry * sign;

    auto moving = sound_;
    MATSTACK_NO_UNROLL
    for (int round = 0; round < kMostRounds && any(moving); ++round) {
      // Near a reflection the two terms cancel, and leave a small matrix that is mostly rounding.
      moving = iterate(moving, V(round == 0 ? 0 : 0.5));
    }
    sound_ = sound_ & !moving;
    MATSTACK_UNROLL
    for (V& entry : x_) entry = entry * sign;
  }

  MATSTACK_INLINE void store_u(Numbers<V> u) const {
    MATSTACK_UNROLL
    for (int i = 0; i < 9; ++i) u.set(i / 3, i % 3, x_[i]);
  }

  MATSTACK_INLINE void store_p(Numbers<V> a, Numbers<V> p) const {
    const auto entry = [&](int i, int j) {
      return x_[i] * a(0, j) + x_[3 + i] * a(1, j) + x_[6 + i] * a(2, j);
    };
    MATSTACK_UNROLL
    for (int i = 0; i < 3; ++i) {
      MATSTACK_UNROLL
      for (int j = 0; j <= i; ++j) {
        const V mean = i == j ? entry(i, i) : (entry(i, j) + entry(j, i)) * V(0.5);
        p.set(i, j, mean);
        p.set(j, i, mean);
      }
    }
  }

  [[nodiscard]] MATSTACK_INLINE MaskOf<V> is_sound() const { return sound_; }

 private:
  static constexpr int kMostRatio = 16;
  static constexpr int kMostRounds = 8;

  MATSTACK_INLINE void cofactors(V (&c)[9]) const {
    MATSTACK_UNROLL
    for (int at = 0; at < 9; ++at) {
      const int above = (at / 3 + 1) % 3 * 3;
      const int below = (at / 3 + 2) % 3 * 3;
      const int left = (at + 1) % 3;
      const int right = (at + 2) % 3;
      c[at] = x_[above + left] * x_[below + right] - x_[above + right] * x_[below + left];
    }
  }

  MATSTACK_INLINE static V squared_norm(const V (&m)[9]) {
    const auto row = [&](int i) { return m[i] * m[i] + m[i + 1] * m[i + 1] + m[i + 2] * m[i + 2]; };
    return row(0) + row(3) + row(6);
  }

  /// Returns which matrices need another round.
  MATSTACK_INLINE MaskOf<V> iterate(MaskOf<V> moving, V least_size) {
    // A rotation's norm is √3, and each of the two terms is half of one.
    const V half_norm(static_cast<ScalarOf<V>>(0.866025403784438646764));
    V c[9];
    cofactors(c);
    const V own_size = squared_norm(x_);
    const V other_size = squared_norm(c);
    const auto is_safe =
        (other_size * V(kMostRatio * kMostRatio) > own_size * own_size) & (own_size > least_size);
    sound_ = sound_ & (is_safe | !moving);
    const V own_scale = half_norm * inverse_sqrt(own_size);
    const V other_scale = half_norm * inverse_sqrt(other_size);
    MATSTACK_UNROLL
    for (int i = 0; i < 9; ++i) {
      const V own = x_[i] * own_scale;
      x_[i] = select(moving, own + c[i] * other_scale, x_[i]);
      c[i] = own - c[i] * other_scale;
    }
    // What error is left is about the square of the difference between the terms.
    return moving & sound_ & !(squared_norm(c) < V(Limits<V>::eps));
  }

  V x_[9];
  MaskOf<V> sound_;
};

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
