// Householder reflectors on arrays that stay in registers. Every index that is passed here must be
// a constant once the caller's loops are unrolled.
#pragma once

#include "matstack/detail/householder.h"
#include "matstack/detail/rotation.h"

namespace matstack::detail {
inline namespace MATSTACK_TARGET {

/// Takes `step(sum, i)` for each i in [first, N), from `start`. A long sum goes in several chains,
/// since a GPU thread has few other warps to hide each addition's latency.
template <int N, class T, class Step>
MATSTACK_INLINE T sum_in_chains(T start, int first, Step step) {
  constexpr int kChains = N < 12 ? 1 : N < 24 || kIsComplex<T> ? 2 : 4;
  T sums[kChains];
  MATSTACK_UNROLL
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = chain == 0 ? start : constant<T>(0);
  MATSTACK_UNROLL
  for (int i = 0; i < N; ++i) {
    if (i >= first) sums[i % kChains] = step(sums[i % kChains], i);
  }
  MATSTACK_UNROLL
  for (int chain = 1; chain < kChains; ++chain) sums[0] = sums[0] + sums[chain];
  return sums[0];
}

/// make_reflector() for a vector that starts with `alpha`. The elements of `tail` from `first` on
/// are this member's share of the rest, and become its share of v.
template <AnyTeam Team, class T, int N>
MATSTACK_INLINE Reflection<T> make_reflector(const Team& team, T alpha, T (&tail)[N], int first) {
  using V = RealOf<T>;
  if (!kIsComplex<T> && first == N) return {constant<T>(0), real(alpha)};
  const auto sum_squares = [&] {
    return team_sum(team, sum_in_chains<N>(V(0), first, [&](V sum, int i) {
                      sum = sum + real(tail[i]) * real(tail[i]);
                      return kIsComplex<T> ? sum + imag(tail[i]) * imag(tail[i]) : sum;
                    }));
  };
  V tail_square = sum_squares();
  V square = abs2(alpha) + tail_square;
  V unscale(1);
  const auto unsafe = is_unsafe_square(square);
  if (team.any_of(unsafe)) [[unlikely]] {
    V largest = abs_max(alpha);
    MATSTACK_UNROLL
    for (int i = first; i < N; ++i) largest = max(largest, abs_max(tail[i]));
    const V exponent = select(unsafe, unit_exponent(team_max(team, largest)), V(0));
    unscale = power_of_two(-exponent);
    alpha = alpha * power_of_two(exponent);
    MATSTACK_UNROLL
    for (int i = first; i < N; ++i) tail[i] = tail[i] * power_of_two(exponent);
    tail_square = select(unsafe, sum_squares(), tail_square);
    square = select(unsafe, abs2(alpha) + tail_square, square);
  }
  const auto made = reflection_of(alpha, square, is_zero(tail_square) & is_zero(imag(alpha)));
  MATSTACK_UNROLL
  for (int i = first; i < N; ++i) tail[i] = tail[i] * made.shrink;
  return {made.tau, made.beta * unscale};
}

/// A reflector that one thread holds whole. It acts on the elements from `head` on.
template <class T, int N>
struct RegisterReflector {
  /// Its element `head` is 1, and is not kept.
  T v[N];
  T tau;

  /// Turns the x in `v` into the reflector, and returns beta.
  MATSTACK_INLINE RealOf<T> make(int head) {
    const Reflection<T> reflection = make_reflector(Solo{}, v[head], v, head + 1);
    tau = reflection.tau;
    return reflection.beta;
  }

  /// x = H·x.
  MATSTACK_INLINE void apply(int head, T (&x)[N]) const { subtract(head, tau, x); }
  /// x = Hᴴ·x.
  MATSTACK_INLINE void apply_adjoint(int head, T (&x)[N]) const { subtract(head, conj(tau), x); }

 private:
  MATSTACK_INLINE void subtract(int head, T factor, T (&x)[N]) const {
    if (!kIsComplex<T> && head == N - 1) return;
    T weight = x[head];
    MATSTACK_UNROLL
    for (int i = head + 1; i < N; ++i) weight = add_product(weight, conj(v[i]), x[i]);
    weight = weight * factor;
    x[head] = x[head] - weight;
    MATSTACK_UNROLL
    for (int i = head + 1; i < N; ++i) x[i] = sub_product(x[i], v[i], weight);
  }
};

/// Step k of LAPACK's geqr2. Returns the entry on the diagonal.
template <class T, int M, int N>
MATSTACK_INLINE RealOf<T> reduce_column(T (&columns)[N][M], int k,
                                        RegisterReflector<T, M>& reflector) {
  MATSTACK_UNROLL
  for (int i = k; i < M; ++i) reflector.v[i] = columns[k][i];
  const RealOf<T> beta = reflector.make(k);
  MATSTACK_UNROLL
  for (int j = k + 1; j < N; ++j) reflector.apply_adjoint(k, columns[j]);
  return beta;
}

/// `to` = H₀·H₁·…·z, where reflector k has its head at k + `shift`, and z is padded with zeros.
template <class T, int M, int Count, int N>
MATSTACK_INLINE void back_transform(const RegisterReflector<T, M> (&reflectors)[Count], int shift,
                                    const RealOf<T> (&z)[N], VectorView<T> to) {
  T x[M];
  MATSTACK_UNROLL
  for (int i = 0; i < M; ++i) x[i] = i < N ? T(without_negative_zero(z[i % N])) : constant<T>(0);
  MATSTACK_UNROLL
  for (int k = Count - 1 - shift; k >= 0; --k) reflectors[k].apply(k + shift, x);
  MATSTACK_UNROLL
  for (int i = 0; i < M; ++i) to[i] = x[i];
}

}  // namespace MATSTACK_TARGET
}  // namespace matstack::detail
